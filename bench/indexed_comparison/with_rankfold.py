"""librankfold through ctypes: one-shot calls, with the default checks."""

import ctypes
import os
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from functools import partial
from typing import Any

import numpy as np

from .data import DTYPES, Array, Data, Form, Forms

_DTYPE_CODES = {"u8": 2, "i32": 5, "i64": 7, "bf16": 10, "f32": 11}
_REDUCTION_CODES = {"none": 0, "add": 1, "max": 4}
_Sizes = c_int64 * 3

_library = ctypes.CDLL(os.environ["BENCH_LIBRARY"])
_library.rf_version.restype = _library.rf_last_error.restype = c_char_p
VERSION = _library.rf_version().decode()


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int32),
        ("ndim", c_int32),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    )


class _Window(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("ndim", c_int32),
        ("padding", c_int32),
        *((name, _Sizes) for name in ("size", "strides", "dilations", "pad_before", "pad_after")),
        *((name, c_int32) for name in ("ceil_mode", "channels_last", "is_global", "reserved")),
    )


def forms(data: Data) -> Forms:
    yield "rf_tensor_" + data.case.op, partial(_call, data)


def _call(data: Data) -> Form:
    case = data.case
    outputs = [data.new_table() if case.op.startswith("scatter") else data.new_out()]
    x, out = _tensor(data.x), _tensor(outputs[0])
    reduction = _REDUCTION_CODES[case.reduction]
    arguments: tuple[Any, ...]
    if case.op == "max_pool":
        outputs += [data.new_out(np.int64)] if case.argmax else []
        arguments = (x, _window(data), out, _tensor(outputs[1]) if case.argmax else None)
    elif case.op == "gather":
        arguments = (x, _tensor(data.indices), case.axis, 0, out)
    elif case.op == "gather_elements":
        arguments = (x, _tensor(data.indices), case.axis, out)
    elif case.op == "scatter_elements":
        arguments = (out, _tensor(data.indices), _tensor(data.updates), case.axis, reduction, out)
    else:
        arguments = (out, _tensor(data.indices), _tensor(data.updates), reduction)

    def read(status: int) -> list[Array]:
        if status != 0:
            raise RuntimeError(_library.rf_last_error().decode())
        return outputs

    return Form(partial(getattr(_library, "rf_tensor_" + case.op), *arguments, None), read)


def _tensor(array: Array) -> Any:
    code = next(_DTYPE_CODES[name] for name, dtype in DTYPES.items() if array.dtype == dtype)
    return byref(_Tensor(array.ctypes.data, code, array.ndim, (c_int64 * array.ndim)(*array.shape)))


def _window(data: Data) -> Any:
    case = data.case
    window = _Window(
        struct_size=ctypes.sizeof(_Window),
        ndim=len(case.spatial_axes),
        size=_Sizes(*case.window),
        strides=_Sizes(*case.strides),
        pad_before=_Sizes(*case.pads),
        pad_after=_Sizes(*case.pads),
        channels_last=case.channels_last,
        is_global=case.global_ != 0,
    )
    return byref(window)
