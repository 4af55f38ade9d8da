"""all_reduce of sparse COO tensors."""

import math
import threading
from typing import Any

import torch

import rankfold
from rankfold.torch._group import Group
from rankfold.torch._pending import Pending, Task

_MOST_DIMENSIONS = 8


class SparseReducer:
    """Reduces the entries that any rank has as one dense tensor, and so gives a dense call's bits.

    Only the first step, in which ranks tell each other their sizes, has a place among the group's
    collectives. The others need its result. They follow on the side communicator, one reduction
    after the other, so that the caller is free to go on.
    """

    def __init__(self, group: Group) -> None:
        self._group = group
        self._lock = threading.Lock()
        self._last: Task | None = None

    def start(self, tensor: torch.Tensor, op: Any, scale: float | None, timeout: float) -> Pending:
        if not tensor.is_cpu or tensor.dim() > _MOST_DIMENSIONS:
            raise self._group.refusal(
                f"a sparse tensor must be on the CPU and have at most {_MOST_DIMENSIONS} "
                f"dimensions, but this one is on {tensor.device} and has {tensor.dim()}"
            )
        try:
            own = tensor.detach().coalesce()
        except RuntimeError as error:
            raise self._group.refusal(f"the sparse tensor cannot be coalesced: {error}") from error
        padding = [-1] * (_MOST_DIMENSIONS - own.dim())
        header = torch.tensor([[own._nnz(), own.sparse_dim(), *own.shape, *padding]], device="cpu")

        with self._lock:
            headers = self._group.comm.all_gather(header, timeout=timeout, async_op=True)
            earlier = self._last

            def steps() -> None:
                nonlocal earlier
                if earlier is not None:
                    earlier.join()
                    earlier = None
                counts = _counts(headers.wait().tolist())
                try:
                    with torch.inference_mode(tensor.is_inference()), torch.no_grad():
                        tensor.copy_(self._reduce(own, counts, op, scale, timeout))
                except (RuntimeError, MemoryError):
                    self._group.abort()  # torch failed on this rank, and the others wait for it.
                    raise

            self._last = Task(steps)
            return self._last

    def join(self) -> None:
        if self._last is not None and not self._last.done():
            self._last.join()

    def _reduce(
        self, own: torch.Tensor, counts: list[int], op: Any, scale: float | None, timeout: float
    ) -> torch.Tensor:
        side = self._group.side
        extents = own.shape[: own.sparse_dim()]
        strides = _column([math.prod(extents[axis + 1 :]) for axis in range(len(extents))])

        own_keys = (own.indices() * strides).sum(0)
        keys = side.all_gather(own_keys, counts=counts, timeout=timeout, async_op=True).wait()
        keys = keys.unique()

        values = own.values().new_zeros(len(keys), *own.shape[own.sparse_dim() :])
        rankfold.scatter_rows(
            _rows(values), torch.searchsorted(keys, own_keys), _rows(own.values())
        )
        side.all_reduce(values, op, values, scale=scale, timeout=timeout, async_op=True).wait()

        indices = keys // strides % _column(list(extents))
        return torch.sparse_coo_tensor(
            indices, values, own.shape, check_invariants=False, is_coalesced=True
        )


def _column(numbers: list[int]) -> torch.Tensor:
    return torch.tensor(numbers, dtype=torch.int64, device="cpu").unsqueeze(1)


def _rows(values: torch.Tensor) -> torch.Tensor:
    return values.reshape(len(values), math.prod(values.shape[1:]))


def _counts(headers: list[list[int]]) -> list[int]:
    """Each rank's number of entries, if all have the same shape."""

    def describe(rank: int) -> str:
        _, sparse_dim, *shape = headers[rank]
        return f"rank {rank} has shape {[n for n in shape if n >= 0]} with sparse_dim {sparse_dim}"

    for rank, header in enumerate(headers):
        if header[1:] != headers[0][1:]:
            message = f"sparse all_reduce: {describe(0)}, {describe(rank)}"
            raise rankfold.MismatchError(message, [0, rank])
    return [header[0] for header in headers]
