"""NumPy, which has one thread and no pooling of its own."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .data import Array, Data, Form, Forms, empty

VERSION = np.__version__


def forms(data: Data) -> Forms:
    case = data.case
    if case.op == "gather":
        take = partial(data.x.take, data.indices, case.axis)
        yield "take", lambda: _returning(take)
        # The default mode would write to a temporary array first.
        yield "take out=", lambda: _returning(take, data.new_out(), "clip")
    elif case.op == "gather_elements":
        arguments = (data.x, data.indices, case.axis)
        yield "take_along_axis", lambda: _returning(np.take_along_axis, *arguments)
    elif case.op != "max_pool":
        yield "assignment" if case.reduction == "none" else "ufunc.at", lambda: _scatter(data)
    elif case.global_:
        yield "max", lambda: _returning(data.x.max, case.spatial_axes, data.new_out(), True)
    elif not case.argmax:
        yield "maximum of slices", lambda: _pool(data)


def _returning(function: Callable[..., Array], *arguments: Any) -> Form:
    return Form(partial(function, *arguments), lambda out: [out])


def _scatter(data: Data) -> Form:
    case, table = data.case, data.new_table()
    target, index, updates = table, data.indices, data.updates
    if case.reduction == "none":
        return Form(partial(table.__setitem__, index, updates), lambda _: [table])
    if table.ndim > 1:
        # ufunc.at is fast only in one dimension, so it gets flat positions, found beforehand.
        coordinates = list(np.indices(updates.shape, sparse=True))
        coordinates[case.axis] = index.reshape(len(index), math.prod(index.shape[1:]))
        index = np.ravel_multi_index(coordinates, table.shape).reshape(-1)
        target, updates = table.reshape(-1), updates.reshape(-1)
    ufunc = {"add": np.add, "max": np.maximum}[case.reduction]
    return Form(partial(ufunc.at, target, index, updates), lambda _: [table])


def _pool(data: Data) -> Form:
    """Pools one axis at a time."""
    case, source = data.case, data.x
    steps: list[Callable[[], object]] = []
    for axis, window, stride, pad in zip(case.spatial_axes, *case.pooling, strict=True):
        count, before = case.out_shape[axis], (slice(None),) * axis
        out = empty((*source.shape[:axis], count, *source.shape[axis + 1 :]), source.dtype)
        # The tap at offset 0 is inside x for every output, so it comes first.
        for offset in sorted(range(-pad, window - pad), key=abs):
            first = max(0, -(offset // stride))
            end = min(count, (source.shape[axis] - 1 - offset) // stride + 1)
            taps = source[(*before, slice(first * stride + offset, None, stride))]
            taps, part = taps[(*before, slice(end - first))], out[(*before, slice(first, end))]
            steps.append(
                partial(np.maximum, part, taps, out=part)
                if offset
                else partial(np.copyto, out, taps)
            )
        source = out
    return Form(lambda: [step() for step in steps], lambda _: [source])
