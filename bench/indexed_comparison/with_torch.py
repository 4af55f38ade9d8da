"""PyTorch, in each form that can express a call."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from .data import DTYPES, Array, Data, Form, Forms

Tensor = Any

VERSION = torch.__version__
torch.set_grad_enabled(False)


def forms(data: Data) -> Forms:
    if data.case.op == "max_pool":
        return _pools(data)
    return _gathers(data) if data.case.op.startswith("gather") else _scatters(data)


def _tensor(array: Array) -> Tensor:
    if array.dtype == DTYPES["bf16"]:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _array(tensor: Tensor) -> Array:
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _form(function: Callable[..., Tensor], *arguments: Any, **options: Any) -> Form:
    return Form(partial(function, *arguments, **options), lambda out: [_array(out)])


def _gathers(data: Data) -> Forms:
    case, axis = data.case, data.case.axis
    x, indices = _tensor(data.x), _tensor(data.indices)
    flat = indices.view(-1)
    shape = (*case.x[:axis], len(flat), *case.x[axis + 1 :])

    def out(*sizes: int) -> Tensor:
        return _tensor(data.new_out()).view(sizes)

    if case.op == "gather_elements":
        yield "gather", lambda: _form(torch.gather, x, axis, indices, out=out(*case.indices))
        return
    yield "index_select", lambda: _form(torch.index_select, x, axis, flat, out=out(*shape))
    spread = flat.long().view([-1 if dim == axis else 1 for dim in range(x.dim())]).expand(shape)
    yield "gather", lambda: _form(torch.gather, x, axis, spread, out=out(*shape))
    index = [None] * axis + [flat]
    yield "index", lambda: _form(torch.ops.aten.index.Tensor_out, x, index, out=out(*shape))
    if x.dim() == 1:
        yield "take", lambda: _form(torch.take, x, flat.long(), out=out(*shape))
    elif axis == 0:
        yield "embedding", lambda: _form(torch.embedding, x, indices)


def _scatters(data: Data) -> Forms:
    case, axis = data.case, data.case.axis
    indices, updates = _tensor(data.indices), _tensor(data.updates)

    def method(name: str, *arguments: Any) -> tuple[str, Callable[[], Form]]:
        return name, lambda: _form(getattr(_tensor(data.new_table()), name), *arguments)

    spread = indices.long()
    if case.op == "scatter_rows":
        spread = spread.view(-1, 1).expand(updates.shape)
    if case.reduction == "none":
        yield method("scatter_", axis, spread, updates)
    else:
        reduction = {"add": "sum", "max": "amax"}[case.reduction]
        yield method("scatter_reduce_", axis, spread, updates, reduction)
    if case.reduction == "add":
        yield method("scatter_add_", axis, spread, updates)
    if case.op == "scatter_elements":
        return
    if case.reduction == "max":
        yield method("index_reduce_", 0, indices, updates, "amax")
    else:
        adds = case.reduction == "add"
        yield method("index_add_" if adds else "index_copy_", 0, indices, updates)
        yield method("index_put_", (indices,), updates, adds)


def _pools(data: Data) -> Forms:
    case = data.case
    dims = len(case.spatial_axes)

    def channels_first(array: Array) -> Tensor:
        return _tensor(array).movedim(-1, 1) if case.channels_last else _tensor(array)

    def read(result: Any) -> list[Array]:
        tensors = result[: 1 + case.argmax] if isinstance(result, tuple) else [result.to_dense()]
        return [_array(each.movedim(1, -1) if case.channels_last else each) for each in tensors]

    def form(function: Callable[..., Any], *arguments: Any, **options: Any) -> Form:
        return Form(partial(function, *arguments, **options), read)

    x = channels_first(data.x)
    pool = getattr(torch.nn.functional, f"max_pool{dims}d")
    yield "max_pool", lambda: form(pool, x, *case.pooling, return_indices=case.argmax)
    if dims > 1:
        into = getattr(torch.ops.aten, f"max_pool{dims}d_with_indices").out
        out, argmax = channels_first(data.new_out()), channels_first(data.new_out(np.int64))
        yield "max_pool out=", lambda: form(into, x, *case.pooling, out=out, indices=argmax)
    if case.argmax:
        return
    if case.global_:
        yield "amax", lambda: form(torch.amax, x, tuple(range(2, x.dim())), keepdim=True)
    if dims > 1:
        yield "oneDNN", lambda: form(pool, x.to_mkldnn(), *case.pooling)
        yield "oneDNN blocked", lambda: form(pool, _blocked(x), *case.pooling)


def _blocked(x: Tensor) -> Tensor:
    """x in the layout that oneDNN prefers, which only its convolutions produce."""
    channels, dims = x.shape[1], x.dim() - 2
    identity = torch.eye(channels, dtype=x.dtype).view(channels, channels, *[1] * dims)
    return getattr(torch, f"conv{dims}d")(x.to_mkldnn(), identity.to_mkldnn())
