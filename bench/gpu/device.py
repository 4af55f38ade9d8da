"""All that differs between a GPU and the host memory on which the benchmark itself is tested."""

import ctypes
import time
from collections.abc import Callable
from typing import Any

import torch

from . import abi

# Makes that many calls, and gives the seconds that they took.
Timer = Callable[[int], float]


class Device:
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.is_gpu = kind == "cuda"
        self.memory = abi.RF_MEMORY_CUDA if self.is_gpu else abi.RF_MEMORY_HOST
        self._index_fault = self.empty(ctypes.sizeof(abi.IndexFault), dtype=torch.uint8).zero_()

    def describe(self) -> str:
        return str(torch.cuda.get_device_name()) if self.is_gpu else "the CPU, at tiny sizes"

    def scaled(self, length: int) -> int:
        return length if self.is_gpu else max(length >> 10, 1)

    def empty(self, *shape: int, dtype: Any = torch.float32) -> Any:
        return torch.empty(shape, dtype=dtype, device=self.kind)

    def synchronize(self) -> None:
        if self.is_gpu:
            torch.cuda.synchronize()

    def new_stream(self) -> int | None:
        return int(torch.cuda.Stream().cuda_stream) if self.is_gpu else None

    def tensor_options(self) -> Any:
        """Indices are checked. With an index_fault, a call does not wait for that."""
        if not self.is_gpu:
            return abi.sized(abi.TensorOptions)
        return abi.sized(
            abi.TensorOptions,
            memory=self.memory,
            stream=torch.cuda.current_stream().cuda_stream,
            index_fault=self._index_fault.data_ptr(),
        )

    def timer(self, call: Callable[[], object]) -> Timer:
        def by_events(calls: int) -> float:
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            # The device is still busy with this one while the first timed call is launched.
            call()
            start.record()
            for _ in range(calls):
                call()
            end.record()
            end.synchronize()
            return float(start.elapsed_time(end)) / 1e3

        def by_clock(calls: int) -> float:
            start = time.perf_counter()
            for _ in range(calls):
                call()
            return time.perf_counter() - start

        return by_events if self.is_gpu else by_clock
