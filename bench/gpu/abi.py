"""The part of rankfold.h that is timed, through ctypes, so that no extension has to be built."""

import ctypes
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_size_t, c_ubyte, c_void_p
from typing import Any

import torch

RF_BF16 = 10
RF_F32 = 11
RF_I64 = 7
RF_SUM = 1
RF_REDUCE_ADD = 1
RF_MEMORY_HOST = 0
RF_MEMORY_CUDA = 1
RF_MAX_POOL_DIMS = 3

_DTYPES = {torch.bfloat16: RF_BF16, torch.float32: RF_F32, torch.int64: RF_I64}
PoolSizes = c_int64 * RF_MAX_POOL_DIMS


def _all(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", c_ubyte * 128),)


class CallOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("timeout_seconds", c_double),
        ("scale", c_void_p),
        *_all(c_int32, "scale_dtype reserved"),
        *_all(c_void_p, "out_request on_complete on_complete_context"),
        *_all(c_int32, "persistent tag"),
        *_all(c_void_p, "user_function user_context"),
        ("user_element_size", c_size_t),
        *_all(c_int32, "memory reserved2"),
        ("stream", c_void_p),
    )


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        *_all(c_int32, "dtype ndim"),
        *_all(POINTER(c_int64), "shape strides"),
    )


class IndexFault(ctypes.Structure):
    _fields_ = _all(c_int64, "found position index bound")


class TensorOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        *_all(c_int32, "out_of_range negative_indices relaxed threads"),
        *_all(c_void_p, "parallel_for parallel_for_context"),
        ("variant", c_char_p),
        *_all(c_int32, "memory reserved"),
        *_all(c_void_p, "stream workspace"),
        ("workspace_bytes", c_size_t),
        ("index_fault", c_void_p),
    )


class PoolWindow(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        *_all(c_int32, "ndim padding"),
        *_all(PoolSizes, "size strides dilations pad_before pad_after"),
        *_all(c_int32, "ceil_mode channels_last is_global reserved"),
    )


def sized(kind: type[ctypes.Structure], **fields: Any) -> Any:
    """A pointer to a struct that starts with its own size."""
    return ctypes.byref(kind(ctypes.sizeof(kind), **fields))


def view(tensor: Any) -> Any:
    """A pointer to an rf_tensor. The caller keeps the tensor alive."""
    sizes = c_int64 * tensor.ndim
    shape, strides = sizes(*tensor.shape), sizes(*tensor.stride())
    return ctypes.byref(
        Tensor(tensor.data_ptr(), _DTYPES[tensor.dtype], len(shape), shape, strides)
    )


class Library:
    def __init__(self, path: str) -> None:
        self.path = path
        self._library = ctypes.CDLL(path)
        self._library.rf_last_error.restype = c_char_p

    def bind(self, name: str, *arguments: Any) -> Callable[[], None]:
        """The call of a function that returns an rf_status. Plain integers are passed as int."""
        function = getattr(self._library, name)

        def call() -> None:
            if function(*arguments) != 0:
                raise RuntimeError(self._library.rf_last_error().decode())

        return call

    def call(self, name: str, *arguments: Any) -> None:
        self.bind(name, *arguments)()

    def destroy(self, comm: c_void_p) -> None:
        self._library.rf_comm_destroy(comm)
