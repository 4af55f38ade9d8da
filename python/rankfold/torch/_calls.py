"""What all of the backend's calls share: their checks, their start and their Work."""

import contextlib
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist

import rankfold
from rankfold.torch._group import NAME, Group, seconds
from rankfold.torch._pending import Ended, Pending, Several
from rankfold.torch._sparse import SparseReducer
from rankfold.torch._work import Batch, Work

_Item = TypeVar("_Item")

# By the hash of a ReduceOp, which is its number, and the quickest way to that.
OPS: dict[int, Any] = {
    hash(dist.ReduceOp(op)): name
    for op, name in [
        (dist.ReduceOp.SUM, "sum"),
        (dist.ReduceOp.AVG, "avg"),
        (dist.ReduceOp.PRODUCT, "prod"),
        (dist.ReduceOp.MIN, "min"),
        (dist.ReduceOp.MAX, "max"),
        (dist.ReduceOp.BAND, "band"),
        (dist.ReduceOp.BOR, "bor"),
        (dist.ReduceOp.BXOR, "bxor"),
    ]
}

UNSET_TIMEOUT = timedelta(milliseconds=-1)


class Calls:
    """The base of both adapters. Methods without an underscore have the names that torch calls."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._comm = group.comm
        self._sparse = SparseReducer(group)
        self._collectives = 0
        self._batch: list[Work] | None = None

    def getBackendName(self) -> str:
        return NAME

    def set_timeout(self, timeout: timedelta) -> None:
        self._group.timeout = seconds(timeout)

    _set_default_timeout = set_timeout

    def abort(self) -> None:
        self._group.abort()

    def shutdown(self) -> None:
        self._sparse.join()
        self._group.shut_down()

    def _get_sequence_number_for_group(self) -> int:
        return self._collectives

    def _set_sequence_number_for_group(self) -> None:
        """All ranks count from 0."""

    def start_coalescing(self, device: torch.device | None = None) -> None:
        """Calls that follow each other share a wait anyway, so this only collects their Works."""
        self._batch = []

    def end_coalescing(self, device: torch.device | None = None) -> Batch:
        works, self._batch = self._batch or [], None
        return Batch(works)

    def _run(
        self,
        opts: Any,
        outputs: Sequence[torch.Tensor],
        call: Callable[..., Any],
        *arguments: object,
        **keywords: object,
    ) -> Work | None:
        """Makes one collective. `outputs` become the value of its future."""
        self._collectives += 1
        async_op = opts.asyncOp
        try:
            request = call(*arguments, timeout=self._timeout(opts), async_op=async_op, **keywords)
        except rankfold.Error as error:
            request = self._failed(error, async_op)
        return self._work(request, outputs) if async_op else self._blocked(outputs)

    def _run_each(
        self,
        opts: Any,
        outputs: Sequence[torch.Tensor],
        call: Callable[..., Any],
        each: Sequence[tuple[object, ...]],
        **keywords: object,
    ) -> Work | None:
        """Makes a collective for each tuple of arguments, without blocking, so that they fuse."""
        self._collectives += 1
        timeout = self._timeout(opts)
        requests: list[Pending] = []
        try:
            for arguments in each:
                requests.append(call(*arguments, timeout=timeout, async_op=True, **keywords))
        except rankfold.Error as error:
            # The parts before this one must not write once the caller has the error.
            with contextlib.suppress(rankfold.Error):
                Several(requests).wait()
            requests.append(self._failed(error, opts.asyncOp))
        return self._conclude(opts, Several(requests), outputs)

    def _conclude(
        self, opts: Any, pending: Pending, outputs: Sequence[torch.Tensor]
    ) -> Work | None:
        if opts.asyncOp:
            return self._work(pending, outputs)
        Work(self._group, pending, outputs).wait()
        return self._blocked(outputs)

    def _work(self, pending: Pending, outputs: Sequence[torch.Tensor]) -> Work:
        work = Work(self._group, pending, outputs)
        if self._batch is not None:
            self._batch.append(work)
        return work

    def _blocked(self, outputs: Sequence[torch.Tensor]) -> Work | None:
        """What a blocking call returns."""
        return Work(self._group, _ENDED, outputs)

    def _failed(self, error: rankfold.Error, async_op: bool) -> Pending:
        """A non-blocking call raises only for its arguments. Other errors go to its Work."""
        if not async_op or isinstance(error, rankfold.InvalidArgumentError):
            failure = self._group.failure(error)
            raise failure from failure.__cause__
        return Ended(error)

    def _timeout(self, opts: Any) -> float:
        timeout = opts.timeout
        return self._group.timeout if timeout == UNSET_TIMEOUT else seconds(timeout)

    def _reduction(self, opts: Any) -> tuple[Any, Any]:
        """The op's name, and its scale."""
        op = opts.reduceOp
        name = OPS.get(hash(op))
        if name is not None:
            return name, None
        if op.op != dist.ReduceOp.PREMUL_SUM:
            raise self._group.refusal(f"there is no reduction for {op.op}")
        _, factor = op.__getstate__()
        return "premul_sum", factor

    def _only(self, items: Sequence[_Item]) -> _Item:
        if len(items) != 1:
            raise self._group.refusal(f"a call takes one tensor for each rank, not {len(items)}")
        return items[0]

    def _paired(self, first: Sequence[Any], second: Sequence[Any]) -> list[tuple[Any, Any]]:
        if len(first) != len(second):
            raise self._group.refusal(f"there are {len(first)} inputs, but {len(second)} outputs")
        return list(zip(first, second, strict=True))


_ENDED = Ended()
