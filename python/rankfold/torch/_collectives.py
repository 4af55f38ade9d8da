"""torch's collectives, under the names and in the forms in which it calls a backend."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.autograd.graph import increment_version

import rankfold
from rankfold.torch._calls import OPS, UNSET_TIMEOUT, Calls
from rankfold.torch._work import Work

# Where Gloo fills an output with copy_, autograd learns that it has changed. Such calls increment
# its version here too. The others must not: DDP broadcasts buffers that autograd has saved.


class Collectives(Calls):
    def allreduce(self, tensors: list[Tensor], opts: Any) -> Work | None:
        op = OPS.get(hash(opts.reduceOp))
        if op is None or len(tensors) != 1 or tensors[0].is_sparse or opts.timeout != UNSET_TIMEOUT:
            return self._any_allreduce(tensors, opts)
        # The usual call is spelled out, since Python is most of a small one's time.
        x = tensors[0]
        self._collectives += 1
        async_op = opts.asyncOp
        try:
            request = self._comm.all_reduce(
                x, op, x, timeout=self._group.timeout, async_op=async_op
            )
        except rankfold.Error as error:
            request = self._failed(error, async_op)
        return self._work(request, tensors) if async_op else self._blocked(tensors)

    def _any_allreduce(self, tensors: list[Tensor], opts: Any) -> Work | None:
        x = self._only(tensors)
        op, scale = self._reduction(opts)
        if not x.is_sparse:
            return self._run(opts, tensors, self._comm.all_reduce, x, op, x, scale=scale)
        self._collectives += 1
        try:
            pending = self._sparse.start(x, op, scale, self._timeout(opts))
        except rankfold.Error as error:
            pending = self._failed(error, opts.asyncOp)
        return self._conclude(opts, pending, tensors)

    allreduce_sparse = _any_allreduce

    def allreduce_coalesced(self, tensors: list[Tensor], opts: Any) -> Work | None:
        op, scale = self._reduction(opts)
        increment_version(tensors)
        each = [(x, op, x) for x in tensors]
        return self._run_each(opts, tensors, self._comm.all_reduce, each, scale=scale)

    def reduce(self, tensors: list[Tensor], opts: Any) -> Work | None:
        x = self._only(tensors)
        op, scale = self._reduction(opts)
        root = opts.rootRank
        out = x if root == self._group.rank else None
        return self._run(opts, tensors, self._comm.reduce, x, op, root, out, scale=scale)

    def broadcast(self, tensors: list[Tensor], opts: Any) -> Work | None:
        x = self._only(tensors)
        return self._run(opts, tensors, self._comm.broadcast, x, opts.rootRank, x)

    def allgather(
        self, output_tensors: list[list[Tensor]], input_tensors: list[Tensor], opts: Any
    ) -> Work | None:
        outs, x = self._only(output_tensors), self._only(input_tensors)
        increment_version(outs)
        return self._run(opts, outs, self._comm.all_gather, x, outs)

    def all_gather_single(self, output: Tensor, input: Tensor, opts: Any) -> Work | None:
        increment_version(output)
        return self._run(opts, [output], self._comm.all_gather, input, output)

    def allgather_coalesced(
        self, output_lists: list[list[Tensor]], input_list: list[Tensor], opts: Any
    ) -> Work | None:
        """output_lists[r][i] is rank r's input_list[i]."""
        if any(len(outs) != len(input_list) for outs in output_lists):
            lengths = [len(outs) for outs in output_lists]
            raise self._group.refusal(
                f"there are {len(input_list)} inputs, but the lists of outputs have {lengths}"
            )
        outputs = [out for outs in output_lists for out in outs]
        increment_version(outputs)
        each = [(x, [outs[i] for outs in output_lists]) for i, x in enumerate(input_list)]
        return self._run_each(opts, outputs, self._comm.all_gather, each)

    def all_gather_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any
    ) -> Work | None:
        each = self._paired(inputs, outputs)
        increment_version(outputs)
        return self._run_each(opts, outputs, self._comm.all_gather, each)

    def gather(
        self, output_tensors: list[list[Tensor]], input_tensors: list[Tensor], opts: Any
    ) -> Work | None:
        outs = self._only(output_tensors) if output_tensors else []
        x = self._only(input_tensors)
        increment_version(outs)
        return self._run(opts, outs, self._comm.gather, x, opts.rootRank, outs)

    def gather_single(self, output: Tensor, input: Tensor, opts: Any) -> Work | None:
        root = opts.rootRank
        if root != self._group.rank:
            return self._run(opts, [], self._comm.gather, input, root)
        increment_version(output)
        return self._run(opts, [output], self._comm.gather, input, root, output)

    def scatter(
        self, output_tensors: list[Tensor], input_tensors: list[list[Tensor]], opts: Any
    ) -> Work | None:
        xs = self._only(input_tensors) if input_tensors else []
        out = self._only(output_tensors)
        return self._run(opts, output_tensors, self._comm.scatter, xs, opts.rootRank, out)

    def reduce_scatter(
        self, output_tensors: list[Tensor], input_tensors: list[list[Tensor]], opts: Any
    ) -> Work | None:
        out, xs = self._only(output_tensors), self._only(input_tensors)
        op, scale = self._reduction(opts)
        increment_version(out)
        return self._run(opts, output_tensors, self._comm.reduce_scatter, xs, op, out, scale=scale)

    def reduce_scatter_single(self, output: Tensor, input: Tensor, opts: Any) -> Work | None:
        op, scale = self._reduction(opts)
        increment_version(output)
        return self._run(opts, [output], self._comm.reduce_scatter, input, op, output, scale=scale)

    def reduce_scatter_single_coalesced(
        self, outputs: list[Tensor], inputs: list[Tensor], opts: Any
    ) -> Work | None:
        op, scale = self._reduction(opts)
        each = [(x, op, out) for x, out in self._paired(inputs, outputs)]
        increment_version(outputs)
        return self._run_each(opts, outputs, self._comm.reduce_scatter, each, scale=scale)

    def alltoall(
        self, output_tensors: list[Tensor], input_tensors: list[Tensor], opts: Any
    ) -> Work | None:
        increment_version(output_tensors)
        return self._run(opts, output_tensors, self._comm.all_to_all, input_tensors, output_tensors)

    def all_to_all_single(
        self,
        output: Tensor,
        input: Tensor,
        output_split_sizes: Sequence[int],
        input_split_sizes: Sequence[int],
        opts: Any,
    ) -> Work | None:
        call = self._comm.all_to_all
        if not output_split_sizes and not input_split_sizes:
            return self._run(opts, [output], call, input, output)
        sent = input_split_sizes or self._even_split(input)
        received = output_split_sizes or self._even_split(output)
        return self._run(
            opts, [output], call, input, output, send_counts=sent, recv_counts=received
        )

    def barrier(self, opts: Any) -> Work | None:
        return self._run(opts, [], self._comm.barrier)

    def _monitored_barrier(self, timeout: float) -> None:
        """Any barrier names all the ranks that are missing, and tells every rank."""
        self._collectives += 1
        try:
            self._comm.barrier(timeout=timeout)
        except rankfold.Error as error:
            self._failed(error, async_op=False)

    def _even_split(self, tensor: Tensor) -> list[int]:
        size = self._group.size
        if tensor.dim() == 0 or len(tensor) % size != 0:
            raise self._group.refusal(
                f"a tensor of shape {list(tensor.shape)} does not split into {size} equal blocks"
            )
        return [len(tensor) // size] * size
