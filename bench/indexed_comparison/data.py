"""A case's tensors, which are the same in every process, and what a library makes of them."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from .cases import Case, Shape

Array = Any

DTYPES = {
    "u8": np.uint8,
    "i32": np.int32,
    "i64": np.int64,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
}
# As PyTorch aligns its tensors, and as JAX needs them in order not to copy.
ALIGNMENT = 64
# Values repeat after a prime number of elements, so that no two rows start alike.
PERIOD = 1_000_003


@dataclass(frozen=True)
class Form:
    """One way to make a call, with everything but the call done beforehand."""

    run: Callable[[], Any]
    # Given what run returned: the output, and then the argmax, as NumPy arrays.
    read: Callable[[Any], Sequence[Array]]


# Each library's module has a function `forms(data)` that yields these. A form is built
# only when it is tried, so a library may refuse one and still offer the others.
Forms = Iterator[tuple[str, Callable[[], Form]]]


def empty(shape: Shape, dtype: Any) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.empty(size + ALIGNMENT, np.uint8)
    start = -block.ctypes.data % ALIGNMENT
    return block[start : start + size].view(dtype).reshape(shape)


def checksum(arrays: Sequence[Array]) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, total)
    return total


class Data:
    """Inputs for which every order of work gives the same bits, so that results can be compared."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self._random = np.random.default_rng(0)
        self.x = self._values(case.x)
        if case.op != "max_pool":
            self.indices = self._indices()
        if case.op.startswith("scatter"):
            self.updates = self._values(case.updates_shape)
        if case.op == "scatter_rows" and case.reduction == "none":
            # Updates that collide are equal, since the peers do not promise which one wins.
            np.take(self._values(case.x), self.indices, axis=0, out=self.updates)

    def new_out(self, dtype: Any = None) -> Array:
        out = empty(self.case.out_shape, dtype or self.x.dtype)
        out.fill(0)
        return out

    def new_table(self) -> Array:
        table = empty(self.case.x, self.x.dtype)
        table[...] = self.x
        return table

    def _values(self, shape: Shape) -> Array:
        dtype = DTYPES[self.case.datatype]
        length = min(PERIOD, math.prod(shape))
        period: Array
        if self.case.reduction == "add":
            period = self._random.integers(-4, 5, length)
        else:
            period = self._random.random(length, np.float32) * 256
        period = period.astype(dtype)
        values = empty(shape, dtype)
        for start in range(0, values.size, length):
            part = values.reshape(-1)[start : start + length]
            part[:] = period[: part.size]
        return values

    def _indices(self) -> Array:
        case = self.case
        bound = case.x[case.axis]
        indices = empty(case.indices, DTYPES[case.index_dtype])
        if case.distribution == "equal":
            indices.fill(bound // 2)
        elif case.distribution == "zipf":
            indices[...] = np.expm1(self._random.random(case.indices) * math.log1p(bound))
        else:
            indices[...] = self._random.integers(0, bound, case.indices, np.int32)
        return indices
