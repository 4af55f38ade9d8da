"""The slow paths of the native module's array handling: types, foreign kinds and conversions."""

import math
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from rankfold._devices import DeviceArray, find_on_device, is_of, to_capsule
from rankfold.errors import InvalidArgumentError

_UNKNOWN = 0
_UNUSABLE = -1
_LITERALS = (int, float, complex, list, tuple)
_ALIGNMENT = 64  # At which JAX takes memory over without a copy.


def _pair(value: str, index: str) -> np.dtype[Any]:
    return np.dtype([("value", value), ("index", index)], align=True)


# By rf_dtype. NumPy knows some of these names only once ml_dtypes has been imported.
_NAMES = {
    1: "int8", 2: "uint8", 3: "int16", 4: "uint16", 5: "int32", 6: "uint32", 7: "int64",
    8: "uint64", 9: "float16", 10: "bfloat16", 11: "float32", 12: "float64", 13: "float8_e4m3fn",
    14: "float8_e5m2", 15: "bool", 16: "complex64", 17: "complex128",
}  # fmt: skip
_PAIRS = {
    19: _pair("f4", "i4"), 20: _pair("f8", "i4"), 21: _pair("i2", "i4"), 22: _pair("i4", "i4"),
    23: _pair("i8", "i4"), 24: _pair("f4", "i8"), 25: _pair("f8", "i8"), 26: _pair("i8", "i8"),
}  # fmt: skip


def _layout(dtype: np.dtype[Any]) -> object:
    return dtype.itemsize, [field[:2] for field in (dtype.fields or {}).values()]


class _DtypeCodes(dict[np.dtype[Any], int]):
    def __missing__(self, dtype: np.dtype[Any]) -> int:
        if dtype.hasobject or not dtype.isnative:
            code = _UNUSABLE
        elif dtype.fields:
            code = next((c for c, p in _PAIRS.items() if _layout(p) == _layout(dtype)), _UNKNOWN)
        else:
            code = next((c for c, name in _NAMES.items() if name == dtype.name), _UNKNOWN)
        self[dtype] = code
        return code


DTYPE_CODES = _DtypeCodes()


def _numpy_dtype(code: int) -> np.dtype[Any]:
    if code in _PAIRS:
        return _PAIRS[code]
    if code not in _NAMES:
        raise InvalidArgumentError("rankfold cannot make an array of this type: pass out")
    return dtype_named(_NAMES[code])


def dtype_named(name: str) -> np.dtype[Any]:
    if name == "bool" or hasattr(np, name):
        return np.dtype(name)
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, name))
    return dtype


def tensor_type() -> type | None:
    return getattr(sys.modules.get("torch"), "Tensor", None)


def _is_tensor(value: object) -> bool:
    return is_of(value, "torch", "Tensor")


def _is_jax(value: object) -> bool:
    return is_of(value, "jax", "Array")


def _adapt(value: Any, dtype_code: int) -> tuple[object, bool]:
    if _is_tensor(value):
        if value.layout != sys.modules["torch"].strided or not value.is_cpu:
            raise ValueError(f"it has the layout {value.layout} and is on {value.device}")
        is_lazy = value.is_conj() or value.is_neg()
        return to_capsule(value.detach().resolve_conj().resolve_neg()), not is_lazy
    if _is_jax(value):
        if any(device.platform != "cpu" for device in value.devices()):
            raise ValueError("it is not in host memory")
        return np.asarray(value), False
    if isinstance(value, np.generic):
        return np.asarray(value), False
    if isinstance(value, _LITERALS):
        return np.asarray(value, _numpy_dtype(dtype_code) if dtype_code else None), False
    if hasattr(value, "__dlpack__"):
        return to_capsule(value), True
    return np.asarray(memoryview(value)), True


def adapt(
    value: object, name: str, dtype_code: int, like: DeviceArray | None
) -> tuple[object, bool, DeviceArray | None]:
    """Gives a NumPy array or a DLPack capsule, whether writing that would change value, and what
    stands for it if it is on a device. Numbers and lists go to the device of like.
    """
    try:
        if isinstance(value, _LITERALS):
            array = like and find_on_device(like.convert(value))
        else:
            array = find_on_device(value)
        if array is None:
            return *_adapt(value, dtype_code), None
        return array.export(), array.is_writable, array
    except (TypeError, ValueError, OverflowError, BufferError, RuntimeError) as error:
        kind = type(value).__name__
        raise InvalidArgumentError(
            f"{name} ({kind}) is no dense array on the host or a CUDA device: {error}"
        ) from error


def widen_indices(value: Any) -> object:
    has_only_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
    indices = np.from_dlpack(value) if has_only_dlpack else np.asarray(value)
    if indices.dtype == np.uint64 and indices.max(initial=0) > np.iinfo(np.int64).max:
        raise InvalidArgumentError(f"indices holds {indices.max()}, which needs more than 63 bits")
    return indices.astype(np.int64)


def empty(like: Any, shape: tuple[int, ...], dtype: np.dtype[Any] | int) -> Any:
    """Makes room for a result that as_kind_of will give to the owner of like."""
    if _is_tensor(like):
        name = _NAMES.get(dtype) if isinstance(dtype, int) else None
        return like.new_empty(shape, dtype=getattr(sys.modules["torch"], name) if name else None)
    if isinstance(dtype, int):
        dtype = _numpy_dtype(dtype)
    if not _is_jax(like):
        return np.empty(shape, dtype)
    size = math.prod(shape) * dtype.itemsize
    room = np.empty(size + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % _ALIGNMENT)


def empty_on_device(like: DeviceArray, shape: tuple[int, ...], dtype_code: int) -> Any:
    return like.empty(shape, _NAMES.get(dtype_code))


def as_kind_of(like: Any, result: Any) -> Any:
    if _is_jax(like):
        return sys.modules["jax"].device_put(result, next(iter(like.devices())))
    if isinstance(like, np.generic) or _is_tensor(like) or not hasattr(like, "__array_namespace__"):
        return result
    return like.__array_namespace__().from_dlpack(result)


def shared_empty(shape: int | Sequence[int], dtype: Any = "float32") -> Any:
    """Makes an array that the other ranks of this host can read in place, which saves a copy.

    It is a tensor if dtype is one of PyTorch's, and otherwise a NumPy array.
    """
    from rankfold._native import _shared_bytes

    sizes = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
    if min(sizes, default=0) < 0:
        raise InvalidArgumentError(f"shape is {sizes}, but no size can be negative")
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(dtype, torch.dtype):
        room = _shared_bytes(max(1, math.prod(sizes)) * dtype.itemsize)
        return torch.frombuffer(room, dtype=dtype)[: math.prod(sizes)].view(sizes).detach()
    dtype = np.dtype(dtype)
    if DTYPE_CODES[dtype] == _UNUSABLE:
        raise InvalidArgumentError(f"{dtype} holds Python objects or is in the wrong byte order")
    return np.ndarray(sizes, dtype, _shared_bytes(math.prod(sizes) * dtype.itemsize))
