"""JAX: compiled beforehand, with its output buffer donated and no checks on indices."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import lax
from jax import numpy as jnp

from .data import Array, Data, Form, Forms

VERSION = jax.__version__
_MODE = "promise_in_bounds"
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)


def forms(data: Data) -> Forms:
    case = data.case

    def gather(_: Array, x: Array, indices: Array) -> Array:
        if case.op == "gather_elements":
            return jnp.take_along_axis(x, indices, case.axis, mode=_MODE)
        return x.at[(slice(None),) * case.axis + (indices,)].get(mode=_MODE)

    def scatter(table: Array, indices: Array, updates: Array) -> Array:
        index = list(jnp.indices(indices.shape, sparse=True))
        index[case.axis] = indices
        method = "set" if case.reduction == "none" else case.reduction
        return getattr(table.at[tuple(index)], method)(updates, mode=_MODE)

    if case.op.startswith("gather"):
        yield "gather", lambda: _compile(gather, data.new_out(), data.x, data.indices)
    elif case.op != "max_pool":
        yield "scatter", lambda: _compile(scatter, data.x, data.indices, data.updates)
    elif case.global_:
        axes = case.spatial_axes
        yield (
            "max",
            lambda: _compile(lambda _, x: x.max(axes, keepdims=True), data.new_out(), data.x),
        )
    elif not case.argmax:
        yield "reduce_window", lambda: _pool(data)


def _pool(data: Data) -> Form:
    case, dims = data.case, data.x.ndim
    sizes, strides, pads = [1] * dims, [1] * dims, [(0, 0)] * dims
    for axis, size, stride, pad in zip(case.spatial_axes, *case.pooling, strict=True):
        sizes[axis], strides[axis], pads[axis] = size, stride, (pad, pad)
    lowest = np.array(0 if case.datatype == "u8" else -np.inf, data.x.dtype)

    def pool(_: Array, x: Array) -> Array:
        return lax.reduce_window(x, lowest, lax.max, sizes, strides, pads)

    return _compile(pool, data.new_out(), data.x)


def _compile(function: Callable[..., Array], first_out: Array, *arrays: Array) -> Form:
    """function takes the last call's output, whose memory it reuses, and then the arrays."""
    out = jnp.array(first_out, copy=True)
    inputs = [jax.device_put(array) for array in arrays]
    compiled = jax.jit(function, donate_argnums=0, keep_unused=True).lower(out, *inputs).compile()

    def run() -> Any:
        nonlocal out
        out = compiled(out, *inputs).block_until_ready()
        return out

    return Form(run, lambda result: [np.array(result)])
