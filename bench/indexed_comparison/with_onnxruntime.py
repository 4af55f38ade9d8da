"""ONNX Runtime, with its inputs and outputs bound beforehand."""

import math
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from onnx import helper

from .data import Array, Data, Form, Forms

VERSION = onnxruntime.__version__
onnxruntime.disable_telemetry_events()
_OPSETS = {"": 22, "com.microsoft": 1}
_IR_VERSION = 10
_FATAL_ONLY = 4
# With a pool for each session, one form's threads would spin while the next form is timed.
onnxruntime.set_global_thread_pool_sizes(len(os.sched_getaffinity(0)), 1)


def forms(data: Data) -> Forms:
    case = data.case
    if case.op == "max_pool":
        yield from _pools(data)
    elif case.op.startswith("gather"):
        name = "Gather" if case.op == "gather" else "GatherElements"
        node = helper.make_node(name, ["x", "indices"], ["out"], axis=case.axis)
        inputs = {"x": data.x, "indices": data.indices}
        yield name, lambda: _bind([node], inputs, {"out": data.new_out()})
    else:
        spread = data.indices
        if case.op == "scatter_rows":
            spread = np.broadcast_to(spread[:, None], data.updates.shape)
        yield "ScatterElements", lambda: _scatter(data, "ScatterElements", spread, axis=case.axis)
        if case.op == "scatter_rows":
            yield (
                "ScatterND",
                lambda: _scatter(data, "ScatterND", data.indices[:, None].astype(int)),
            )


def _scatter(data: Data, name: str, indices: Array, **attributes: int) -> Form:
    """With x and out bound to the same memory, the table is not copied."""
    table = data.new_table()
    inputs = {"x": table, "indices": np.ascontiguousarray(indices), "updates": data.updates}
    node = helper.make_node(name, [*inputs], ["out"], reduction=data.case.reduction, **attributes)
    return _bind([node], inputs, {"out": table})


def _pools(data: Data) -> Forms:
    case, dims = data.case, data.x.ndim
    window, strides, pads = case.pooling
    geometry = {"kernel_shape": window, "strides": strides, "pads": pads * 2}
    name, attributes = ("GlobalMaxPool", {}) if case.global_ else ("MaxPool", geometry)

    def bind(*nodes: Any, blocked: bool = False) -> Form:
        return _bind(nodes, {"x": data.x}, {"out": data.new_out()}, blocked)

    if case.argmax:
        if not case.channels_last:
            yield name, lambda: _pool_with_argmax(data, geometry)
        return
    nodes = [helper.make_node(name, ["x"], ["out"], **attributes)]
    if case.channels_last:
        nodes = [
            helper.make_node("Transpose", ["x"], ["moved"], perm=[0, dims - 1, *case.spatial_axes]),
            helper.make_node(name, ["moved"], ["pooled"], **attributes),
            helper.make_node("Transpose", ["pooled"], ["out"], perm=[0, *range(2, dims), 1]),
        ]
    yield name, lambda: bind(*nodes)
    yield f"{name} NCHWc", lambda: bind(*nodes, blocked=True)
    if case.global_:
        axes = helper.make_node("Constant", [], ["axes"], value_ints=case.spatial_axes)
        yield "ReduceMax", lambda: bind(axes, helper.make_node("ReduceMax", ["x", "axes"], ["out"]))
    if case.channels_last and case.datatype == "u8":
        node = helper.make_node("NhwcMaxPool", ["x"], ["out"], domain="com.microsoft", **geometry)
        yield "NhwcMaxPool", lambda: bind(node)


def _pool_with_argmax(data: Data, geometry: dict[str, Any]) -> Form:
    out, argmax = data.new_out(), data.new_out(np.int64)
    node = helper.make_node("MaxPool", ["x"], ["out", "argmax"], **geometry)
    form = _bind([node], {"x": data.x}, {"out": out, "argmax": argmax})
    # ONNX counts positions from the start of x, and not of the plane.
    return Form(form.run, lambda _: [out, argmax % math.prod(data.case.x[2:])])


def _bind(
    nodes: Sequence[Any], inputs: dict[str, Array], outputs: dict[str, Array], blocked: bool = False
) -> Form:
    """blocked lets the optimiser change to its own layout of channels, inside the call."""

    def type_of(array: Array) -> Any:
        return helper.np_dtype_to_tensor_dtype(array.dtype)

    def declare(arrays: dict[str, Array]) -> list[Any]:
        return [helper.make_tensor_value_info(k, type_of(v), v.shape) for k, v in arrays.items()]

    model = helper.make_model(
        helper.make_graph(nodes, "case", declare(inputs), declare(outputs)),
        opset_imports=[helper.make_opsetid(*entry) for entry in _OPSETS.items()],
        ir_version=_IR_VERSION,
    )
    levels = onnxruntime.GraphOptimizationLevel
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if blocked else levels.ORT_ENABLE_BASIC
    options.use_per_session_threads = False
    options.log_severity_level = _FATAL_ONLY
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    binding = session.io_binding()
    for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
        for name, array in arrays.items():
            bind(name, "cpu", 0, type_of(array), array.shape, array.ctypes.data)
    # The binding holds only addresses, so the form keeps the arrays alive.
    kept = (inputs, outputs)
    return Form(partial(session.run_with_iobinding, binding), lambda _: [*kept[1].values()])
