"""Tensors that pass for CUDA tensors, on the simulator. What reads or writes them blocks."""

import contextlib
import os
import sys
from pathlib import Path

import torch
from torch.utils._pytree import tree_map_only

sys.path.append(str(Path(__file__).parents[1] / "python"))

import cuda_simulator

Stream = cuda_simulator.Stream
needs_simulator = cuda_simulator.needs_simulator


class FakeCuda(torch.Tensor):
    """It is a meta tensor, so that nothing finds memory in it but through DLPack."""

    is_cuda = True
    is_cpu = False
    device = torch.device("cuda", 0)

    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        if function in (torch.Tensor.copy_, torch.Tensor.to, torch.Tensor.tolist):
            Stream.current().synchronize()
        is_for_host = (kwargs or {}).get("device") == "cpu"
        args, kwargs = tree_map_only(FakeCuda, lambda x: x.memory, (args, kwargs or {}))
        result = function(*args, **kwargs)
        if is_for_host or not isinstance(result, torch.Tensor):
            return result
        is_new = function in (torch.Tensor.new_empty, torch.Tensor.new_tensor, torch.Tensor.to)
        return to_device(result) if is_new else _wrap(result)


def _wrap(memory):
    shell = torch.empty_strided(memory.shape, memory.stride(), dtype=memory.dtype, device="meta")
    fake = shell.as_subclass(FakeCuda)
    fake.memory = memory
    return fake


def to_device(tensor):
    room = torch.from_numpy(cuda_simulator.allocate(tensor.nbytes + 256))[: tensor.nbytes]
    return _wrap(room.view(tensor.dtype).view(tensor.shape).copy_(tensor))


class _Future(torch.futures.Future):
    def __init__(self, *, devices=None):
        super().__init__()
        self.devices = devices


def install():
    """For a forked rank, since the simulator does not survive a fork."""
    assert "TEST_STORE" in os.environ
    export = torch.utils.dlpack.to_dlpack
    torch.utils.dlpack.to_dlpack = lambda x: cuda_simulator.move_to_device(export(x.memory))
    torch.cuda.current_stream = lambda device=None: Stream.current()
    torch.cuda.stream = lambda stream: stream
    torch.cuda.device = lambda device: contextlib.nullcontext()
    torch.futures.Future = _Future
