"""Row gather, max-pool and row scatter-add."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from . import abi
from .abi import Library, view
from .contest import Case, Contest, require_equal
from .device import Device
from .results import FLOOR, RANKFOLD

_DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
_STREAMING_TARGETS: dict[str, float | None] = {FLOOR: 0.8, "torch": 1.0}


@contextmanager
def _gather(width: int, dtype: Any, library: Library, device: Device) -> Iterator[Contest]:
    # Few rows come twice, so the cache saves next to no reads.
    rows = device.scaled((4 << 30) // (width * dtype.itemsize))
    table = device.empty(rows, width, dtype=dtype).normal_()
    indices = torch.randint(rows, (rows // 8,), device=device.kind)
    expected = table.index_select(0, indices)
    out = torch.zeros_like(expected)
    ours = library.bind(
        "rf_tensor_gather", view(table), view(indices), 0, 0, view(out), device.tensor_options()
    )
    ours()
    require_equal(out, expected)
    theirs = partial(torch.index_select, table, 0, indices, out=out)
    timers = {RANKFOLD: device.timer(ours), "torch": device.timer(theirs)}
    yield Contest(timers, 2 * out.nbytes + indices.nbytes, _STREAMING_TARGETS)


@contextmanager
def _max_pool(
    side: int, layout: str, dtype: Any, library: Library, device: Device
) -> Iterator[Contest]:
    stride, padding = 2, (side - 1) // 2
    is_last = layout == "nhwc"
    x = device.empty(device.scaled(256), 64, 112, 112, dtype=dtype).normal_()
    x = x.contiguous(memory_format=torch.channels_last if is_last else torch.contiguous_format)
    theirs = partial(torch.nn.functional.max_pool2d, x, side, stride, padding)
    expected = theirs()
    out = torch.zeros_like(expected)
    window = abi.sized(
        abi.PoolWindow,
        ndim=2,
        size=abi.PoolSizes(side, side),
        strides=abi.PoolSizes(stride, stride),
        pad_before=abi.PoolSizes(padding, padding),
        pad_after=abi.PoolSizes(padding, padding),
        channels_last=is_last,
    )
    order = (0, 2, 3, 1) if is_last else (0, 1, 2, 3)
    x_view, out_view = view(x.permute(order)), view(out.permute(order))
    options = device.tensor_options()
    ours = library.bind("rf_tensor_max_pool", x_view, window, out_view, None, options)
    ours()
    require_equal(out, expected)
    timers = {RANKFOLD: device.timer(ours), "torch": device.timer(theirs)}
    yield Contest(timers, x.nbytes + out.nbytes, _STREAMING_TARGETS)


@contextmanager
def _scatter_add(distribution: str, library: Library, device: Device) -> Iterator[Contest]:
    rows, width = device.scaled(1 << 20), 128
    # Sums of small whole numbers are the same in any order.
    table, src = (device.empty(rows, width).random_(-8, 9) for _ in range(2))
    indices = _draw_indices(distribution, rows, device)
    expected = table.index_add(0, indices, src)
    arguments = (view(table), view(indices), view(src), abi.RF_REDUCE_ADD, device.tensor_options())
    ours = library.bind("rf_tensor_scatter_rows", *arguments)
    ours()
    require_equal(table, expected)
    theirs = device.timer(partial(table.index_add_, 0, indices, src))

    def deterministic(calls: int) -> float:
        torch.use_deterministic_algorithms(True)
        # Otherwise that mode would also be timed for filling its scratch.
        torch.utils.deterministic.fill_uninitialized_memory = False
        try:
            return theirs(calls)
        finally:
            torch.use_deterministic_algorithms(False)

    yield Contest(
        {
            RANKFOLD: device.timer(ours),
            "torch deterministic": deterministic,
            "torch atomic": theirs,
        },
        src.nbytes + indices.nbytes + 2 * len(indices.unique()) * table[0].nbytes,
        {FLOOR: None, "torch deterministic": 2.0, "torch atomic": 1 / 1.5},
    )


def _draw_indices(distribution: str, rows: int, device: Device) -> Any:
    if distribution == "uniform":
        return torch.randint(rows, (rows,), device=device.kind)
    # Index k in proportion to about 1 / (k + 1), as in `rankfold bench`.
    exponents = device.empty(rows, dtype=torch.float64).uniform_(0, math.log(rows + 1))
    return (exponents.exp().long() - 1).clamp(0, rows - 1)


CASES: dict[str, Case] = {
    **{
        f"gather_{width}_{dtype}": partial(_gather, width, _DTYPES[dtype])
        for width, dtype in ((32, "f32"), (128, "f32"), (4096, "bf16"))
    },
    **{
        f"pool_{side}x{side}_{layout}_{name}": partial(_max_pool, side, layout, dtype)
        for side in (2, 3)
        for layout in ("nchw", "nhwc")
        for name, dtype in _DTYPES.items()
    },
    **{f"scatter_add_{name}": partial(_scatter_add, name) for name in ("uniform", "zipf")},
}
