"""Arrays in CUDA memory: the stream of each, and what its framework does for the native module."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from rankfold.errors import InvalidArgumentError

# Numbers of DLPack's.
_CUDA_DEVICE_TYPES = (2, 13)
_LEGACY_STREAM = 1
_NO_WAIT = -1


class DeviceArray:
    """An array of any framework. Calls on it use the legacy default stream."""

    stream_handle = 0
    # Whether the framework's own work, and its reuse of memory, follow that stream.
    follows_stream = False

    def __init__(self, value: Any, is_writable: bool = True) -> None:
        self.value = value
        self.is_writable = is_writable

    def export(self) -> object:
        return to_capsule(self.value, stream=_NO_WAIT if self.follows_stream else _LEGACY_STREAM)

    def empty(self, shape: tuple[int, ...], dtype: str | None = None) -> Any:
        """On the same device, and by default of the same type."""
        with self._framework() as module:
            return module.empty(shape, **self._keywords(module, dtype))

    def convert(self, values: Any, dtype: str | None = None) -> Any:
        """As empty, but with these values."""
        with self._framework() as module:
            return module.asarray(values, **self._keywords(module, dtype))

    def convert_indices(self, values: Any) -> Any:
        indices = np.asarray(values)
        if indices.size != 0 and indices.dtype.kind != "i":
            raise InvalidArgumentError(
                f"indices has the type {indices.dtype}, not a signed integer"
            )
        fits = (indices.astype(np.int32) == indices).all()  # JAX may have no wider type.
        return self.convert(values, "int32" if fits else "int64")

    @contextlib.contextmanager
    def _framework(self) -> Iterator[Any]:
        """Gives its module, which meanwhile works on this array's device and stream."""
        if not hasattr(self.value, "__array_namespace__"):
            raise InvalidArgumentError(
                f"rankfold cannot make a {type(self.value).__name__} on a CUDA device: "
                "pass out, and arrays in place of lists"
            )
        yield self.value.__array_namespace__()

    def _keywords(self, module: Any, dtype: str | None) -> dict[str, Any]:
        chosen = getattr(module, dtype) if dtype else self.value.dtype
        return {"dtype": chosen, "device": self.value.device}


class StreamedArray(DeviceArray):
    """An array of a framework that has a current stream, and so can make copies around a call."""

    follows_stream = True

    def __init__(self, value: Any, stream: Any, handle: int, is_writable: bool = True) -> None:
        super().__init__(value, is_writable)
        self.stream = stream
        self.stream_handle = handle

    def empty_on_host(self, count: int) -> Any:
        raise NotImplementedError

    def copy(self, source: Any, target: Any) -> None:
        """In the order of the stream. A target on the host is complete on return."""
        raise NotImplementedError

    def synchronize(self) -> None:
        self.stream.synchronize()


class TorchArray(StreamedArray):
    def __init__(self, tensor: Any) -> None:
        stream = sys.modules["torch"].cuda.current_stream(tensor.device)
        is_lazy = tensor.is_conj() or tensor.is_neg()
        value = tensor.detach().resolve_conj().resolve_neg() if is_lazy else tensor.data
        super().__init__(value, stream, stream.cuda_stream, not is_lazy)

    def export(self) -> object:
        # Unlike __dlpack__, this takes a tensor of any device but the current one too.
        return sys.modules["torch"].utils.dlpack.to_dlpack(self.value)

    def empty(self, shape: tuple[int, ...], dtype: str | None = None) -> Any:
        return self.value.new_empty(shape, dtype=dtype and getattr(sys.modules["torch"], dtype))

    def convert(self, values: Any, dtype: str | None = None) -> Any:
        chosen = getattr(sys.modules["torch"], dtype) if dtype else self.value.dtype
        is_own = values is self.value
        return values.to(chosen) if is_own else self.value.new_tensor(values, dtype=chosen)

    def empty_on_host(self, count: int) -> Any:
        return self.value.new_empty(count, device="cpu")

    def copy(self, source: Any, target: Any) -> None:
        # Only this mode may write both ordinary tensors and those that were made in it.
        with sys.modules["torch"].inference_mode(), on_torch_stream(self.stream):
            target.copy_(source)


class CupyArray(StreamedArray):
    def __init__(self, value: Any) -> None:
        with value.device:
            stream = sys.modules["cupy"].cuda.get_current_stream()
        super().__init__(value, stream, stream.ptr)

    def export(self) -> object:
        with self.value.device:
            return super().export()

    def empty_on_host(self, count: int) -> Any:
        return np.empty(count, self.value.dtype)

    def copy(self, source: Any, target: Any) -> None:
        with self._framework() as cupy:
            convert = cupy.asnumpy if isinstance(target, np.ndarray) else cupy.asarray
            target[...] = convert(source)

    def synchronize(self) -> None:
        # CuPy's default stream is that of whichever device is current.
        with self.value.device:
            super().synchronize()

    @contextlib.contextmanager
    def _framework(self) -> Iterator[Any]:
        with self.value.device, self.stream:
            yield sys.modules["cupy"]

    def _keywords(self, module: Any, dtype: str | None) -> dict[str, Any]:
        return {"dtype": dtype or self.value.dtype}


@contextlib.contextmanager
def on_torch_stream(stream: Any) -> Iterator[None]:
    cuda = sys.modules["torch"].cuda
    # Without the first, a new thread would leave by making a context on device 0.
    with cuda.device(stream.device), cuda.stream(stream):
        yield


def is_of(value: object, module: str, name: str) -> bool:
    """Without importing the module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def to_capsule(value: Any, **keywords: int) -> object:
    try:
        return value.__dlpack__(max_version=(1, 0), **keywords)
    except TypeError:
        return value.__dlpack__(**keywords)


def find_on_device(value: Any) -> DeviceArray | None:
    if is_of(value, "torch", "Tensor"):
        is_dense = value.layout == sys.modules["torch"].strided
        return TorchArray(value) if value.is_cuda and is_dense else None
    if is_of(value, "cupy", "ndarray"):
        return CupyArray(value)
    is_jax = is_of(value, "jax", "Array")
    if is_jax and all(device.platform == "cpu" for device in value.devices()):
        return None
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES:
        return DeviceArray(value, is_writable=not is_jax)
    return None


@functools.cache
def lone_communicator() -> Any:
    """A call on it is the one way to wait for a stream without a framework's help."""
    from rankfold import _native

    return _native.Communicator.from_id(_native.unique_id(), 0, 1)
