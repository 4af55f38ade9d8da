"""The backend's paths for CUDA tensors, as far as they go without a GPU."""

import time

import cuda_cases
import fake_cuda
import torch
import torch.distributed as dist
from cuda_cases import backend
from fake_cuda import FakeCuda, Stream, needs_simulator, to_device
from ranks import Signals, on_ranks

import rankfold

pytestmark = needs_simulator


@on_ranks(2)
def test_collectives_give_what_they_give_on_the_cpu(rank):
    fake_cuda.install()
    expected = cuda_cases.results(rank, torch.clone, async_op=False)
    with Stream():
        for async_op in (False, True):
            assert cuda_cases.results(rank, to_device, async_op) == expected


@on_ranks(2)
def test_a_call_follows_the_current_stream_and_its_future_knows_the_device(rank):
    fake_cuda.install()
    x = to_device(torch.zeros(3))
    options = dist.AllreduceOptions()
    options.asyncOp = True
    with Stream() as stream:
        stream.add(lambda: (time.sleep(0.2), x.memory.fill_(1)))
        work = backend().allreduce([x], options)
    work.get_future().wait()
    assert x.memory.tolist() == [2, 2, 2]
    assert work._promise._source.devices == [FakeCuda.device]


@on_ranks(2)
def test_a_receive_that_is_held_back_follows_the_stream_of_its_caller(rank):
    fake_cuda.install()
    signals = Signals()
    x = to_device(torch.full([3], float(rank)))
    if rank == 1:
        signals.wait("posted")
        backend().send([x], 0, 0).wait()
        return
    with Stream() as stream:
        work = backend().recv_anysource([x], 0)
        stream.add(lambda: (time.sleep(0.2), x.memory.fill_(7)))
    signals.give("posted")
    work.wait()
    stream.synchronize()
    assert x.memory.tolist() == [1, 1, 1]


@on_ranks(1)
def test_indexed_kernels_give_tensors_of_the_same_device(rank):
    fake_cuda.install()
    x = to_device(torch.arange(6.0).view(3, 2))
    for indices in ([2, 0], to_device(torch.tensor([2, 0], dtype=torch.int16))):
        result = rankfold.gather(x, indices)
        assert result.is_cuda
        assert result.tolist() == [[4, 5], [0, 1]]
    assert rankfold.scatter_flat(x, [1], [9]).tolist() == [[0, 9], [2, 3], [4, 5]]
    _, places = rankfold.max_pool(x.view(1, 1, 6), 3, 3, return_indices=True)
    assert places.tolist() == [[[1, 5]]]
