"""all_reduce between ranks that share one device, as threads or as processes."""

import ctypes
import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_size_t, c_void_p
from functools import partial
from typing import Any

import torch

from . import abi
from .abi import Library
from .contest import Case, Contest, require_equal
from .device import Device
from .results import FLOOR, RANKFOLD

_COUNT = 16 << 20
_TIMEOUT_SECONDS = 20
_GROUPED = "rankfold grouped"

# The _Rank of a worker's thread.
_own = threading.local()


class _Rank:
    def __init__(self, path: str, kind: str, unique_id: bytes, rank: int, size: int) -> None:
        self.library = Library(path)
        self.comm = c_void_p()
        # First, so that a rank which fails later is not waited for.
        self.library.call("rf_comm_create", unique_id, rank, size, None, byref(self.comm))
        self.kind, self.rank, self.size = kind, rank, size

    def prepare(self) -> None:
        device = Device(self.kind)
        count = device.scaled(_COUNT)
        inputs = [_input_of(rank, count, device) for rank in range(self.size)]
        self.send, self.recv = inputs[self.rank], device.empty(count).zero_()
        device.synchronize()
        timed = partial(abi.sized, abi.CallOptions, timeout_seconds=_TIMEOUT_SECONDS)
        self.barrier = self.library.bind("rf_barrier", self.comm, timed())
        self.all_reduce = self.library.bind(
            "rf_all_reduce",
            self.comm,
            c_void_p(self.send.data_ptr()),
            c_void_p(self.recv.data_ptr()),
            c_size_t(count),
            abi.RF_F32,
            abi.RF_SUM,
            timed(memory=device.memory, stream=device.new_stream()),
        )
        self.all_reduce()
        require_equal(self.recv, torch.stack(inputs).sum(0))

    def sample(self, calls: int, is_grouped: bool) -> tuple[float, float]:
        """Its start and its end, on the clock that all processes share."""
        self.barrier()
        start = time.monotonic()
        if is_grouped:
            self.library.call("rf_group_start")
        for _ in range(calls):
            self.all_reduce()
        if is_grouped:
            self.library.call("rf_group_end", None)
        return start, time.monotonic()

    def leave(self) -> None:
        self.library.destroy(self.comm)


def _input_of(rank: int, count: int, device: Device) -> Any:
    """Whole numbers, whose sum is the same in any order."""
    generator = torch.Generator(device.kind).manual_seed(rank)
    return device.empty(count).random_(-1000, 1000, generator=generator)


def _join(*arguments: Any) -> None:
    _own.rank = _Rank(*arguments)


def _on_own_rank(method: Callable[..., Any], *arguments: Any) -> Any:
    return method(_own.rank, *arguments)


def _start_worker(launch: str) -> Executor:
    if launch == "threads":
        return ThreadPoolExecutor(1)
    # CUDA does not survive a fork.
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@contextmanager
def _all_reduce(launch: str, size: int, library: Library, device: Device) -> Iterator[Contest]:
    with ExitStack() as stack:
        workers = [stack.enter_context(_start_worker(launch)) for _ in range(size)]

        def on_all(*call: Any) -> list[Any]:
            futures = [worker.submit(_on_own_rank, *call) for worker in workers]
            return [future.result() for future in futures]

        def timer(is_grouped: bool, calls: int) -> float:
            starts, ends = zip(*on_all(_Rank.sample, calls, is_grouped), strict=True)
            return float(max(ends) - min(starts))

        unique_id = abi.UniqueId()
        library.call("rf_get_unique_id", None, byref(unique_id))
        job = (library.path, device.kind, bytes(unique_id))
        for joined in [each.submit(_join, *job, rank, size) for rank, each in enumerate(workers)]:
            joined.result()
        stack.callback(on_all, _Rank.leave)
        on_all(_Rank.prepare)
        yield Contest(
            {RANKFOLD: partial(timer, False), _GROUPED: partial(timer, True)},
            2 * size * device.scaled(_COUNT) * ctypes.sizeof(ctypes.c_float),
            {FLOOR: 0.7 if launch == "threads" else None, _GROUPED: None},
        )


CASES: dict[str, Case] = {
    f"all_reduce_{size}_{launch}": partial(_all_reduce, launch, size)
    for launch in ("threads", "processes")
    for size in (2, 4)
}
