"""What rankfold uses of CuPy, on the simulator. As there, work is only added to a stream."""

import contextlib
import threading
import types

import numpy as np
from cuda_simulator import Stream, allocate, move_to_device

_current = threading.local()


def _device():
    return getattr(_current, "device", 0)


@contextlib.contextmanager
def on_device(device):
    earlier, _current.device = _device(), device
    yield
    _current.device = earlier


cuda = types.SimpleNamespace(get_current_stream=lambda: Stream.current(_device()))


class ndarray:
    def __init__(self, memory, index):
        self.memory, self.index = memory, index
        self.shape, self.dtype = memory.shape, memory.dtype

    @property
    def device(self):
        return on_device(self.index)

    def reshape(self, shape):
        return ndarray(self.memory.reshape(shape), self.index)

    def __getitem__(self, key):
        return ndarray(self.memory[key], self.index)

    def __setitem__(self, key, source):
        Stream.current(self.index).add(lambda: self.memory.__setitem__(key, source.memory))

    def __dlpack__(self, *, stream):
        assert stream == -1
        return move_to_device(self.memory.__dlpack__(), self.index)

    def tolist(self):
        return asnumpy(self).tolist()


def empty(shape, dtype):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return ndarray(allocate(size, _device()).view(dtype).reshape(shape), _device())


def asarray(values, dtype=None):
    source = values if isinstance(values, ndarray) else ndarray(np.array(values, dtype), None)
    result = empty(source.shape, dtype or source.dtype)
    result[...] = source
    return result


def asnumpy(array):
    Stream.current(array.index).synchronize()
    return array.memory.copy()
