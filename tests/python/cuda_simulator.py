"""The simulated CUDA runtime of tests/cuda/simulator, with NumPy's view of its memory."""

import contextlib
import ctypes
import functools
import itertools
import os
import threading

import numpy as np
import pytest

PATH = os.environ.get("CUDA_SIMULATOR")
needs_simulator = pytest.mark.skipif(
    not PATH, reason="CUDA_SIMULATOR does not name a build's libcuda_simulator.so"
)

_DEVICE_BIT = 1 << 55  # With it, an address is one that only a device can follow.
_ARENA_BYTES = 32 << 20
_DLPACK_CUDA = 2

_lock = threading.RLock()
_tickets = itertools.count(1)
_work = {}
_run_work = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda ticket: _work.pop(ticket)())
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_unused = {}  # By device.


@functools.cache
def _runtime():
    os.environ["RANKFOLD_CUDA_MODULE"] = PATH
    return ctypes.CDLL(PATH)


def _call(name, *arguments, device):
    assert _runtime().cudaSetDevice(device) == 0
    assert getattr(_runtime(), name)(*arguments) == 0
    assert _runtime().cudaSetDevice(0) == 0


def allocate(size, device=0):
    """Bytes of a device's memory, as only the simulator could show them. They are never freed."""
    with _lock:
        if device not in _unused:
            start = ctypes.c_void_p()
            _call("cudaMalloc", ctypes.byref(start), ctypes.c_size_t(_ARENA_BYTES), device=device)
            arena = (ctypes.c_uint8 * _ARENA_BYTES).from_address(start.value & ~_DEVICE_BIT)
            _unused[device] = np.frombuffer(arena, np.uint8)
        room, _unused[device] = np.split(_unused[device], [size + -size % 256])
    room[:] = 0xA5
    return room[:size]


def move_to_device(capsule, device=0):
    """Changes a DLPack capsule of memory from allocate into what a framework on a GPU gives."""
    tensor = _capsule_pointer(capsule, b"dltensor")
    ctypes.c_uint64.from_address(tensor).value |= _DEVICE_BIT
    (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = _DLPACK_CUDA, device
    return capsule


class _Current(threading.local):
    def __init__(self):
        self.streams = []


_current = _Current()


class Stream:
    def __init__(self, device=0, is_default=False):
        self.device = device
        self._handle = ctypes.c_void_p()
        if not is_default:
            _call("cudaStreamCreateWithPriority", ctypes.byref(self._handle), 1, 0, device=device)
        self.ptr = self.cuda_stream = self._handle.value or 0

    @staticmethod
    def current(device=0):
        own = [stream for stream in _current.streams if stream.device == device]
        return own[-1] if own else Stream(device, is_default=True)

    def __enter__(self):
        _current.streams.append(self)
        return self

    def __exit__(self, *_):
        _current.streams.pop()

    def add(self, work):
        _work[ticket := next(_tickets)] = work
        context = ctypes.c_void_p(ticket)
        _call("cudaLaunchHostFunc", self._handle, _run_work, context, device=self.device)

    def synchronize(self):
        _call("cudaStreamSynchronize", self._handle, device=self.device)

    @contextlib.contextmanager
    def held_up(self):
        """Runs none of the work that is added meanwhile."""
        gate = threading.Event()
        self.add(gate.wait)
        try:
            yield
        finally:
            gate.set()
