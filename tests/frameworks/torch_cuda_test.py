"""The backend on a real GPU. Two ranks share it, if there is only one.

The ranks are new interpreters, since CUDA does not survive a fork. For the same reason this process
must not start it.
"""

import importlib

import cuda_cases
import pytest
import torch
import torch.distributed as dist
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import fp16_compress_hook

import rankfold

pytestmark = pytest.mark.skipif(not torch.cuda.device_count(), reason="torch finds no GPU")

BUSY_CYCLES = 200_000_000  # About a tenth of a second.


def on_gpu_ranks(body):
    def rank_main():
        importlib.import_module("rankfold.torch")

        dist.init_process_group("rankfold")
        torch.cuda.set_device(dist.get_rank() % torch.cuda.device_count())
        body(dist.get_rank())
        dist.destroy_process_group()

    def test():
        rankfold.spawn(rank_main, 2, timeout=100)

    return test


def late(values):
    """A tensor that has these values only once the current stream has done some long work."""
    source = torch.as_tensor(values, dtype=torch.float32).cuda()
    result = torch.zeros_like(source)
    torch.cuda._sleep(BUSY_CYCLES)
    return result.copy_(source)


@on_gpu_ranks
def test_collectives_give_what_they_give_on_the_cpu(rank):
    expected = cuda_cases.results(rank, torch.clone, async_op=False)
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        for async_op in (False, True):
            with torch.cuda.stream(stream):
                assert cuda_cases.results(rank, torch.Tensor.cuda, async_op) == expected


@on_gpu_ranks
def test_large_sums_have_the_bits_of_the_cpu(rank):
    torch.manual_seed(rank)
    for dtype in (torch.float32, torch.bfloat16):
        x = torch.randn(10_000_019).to(dtype)
        on_gpu = x.cuda()
        dist.all_reduce(x)
        dist.all_reduce(on_gpu)
        assert torch.equal(on_gpu.cpu(), x)


@on_gpu_ranks
def test_a_call_follows_its_stream_and_any_stream_may_read_the_result(rank):
    for step, expected in [(1, [2, 4, 6]), (2, [2, 2, 6])]:
        with torch.cuda.stream(torch.cuda.Stream()):
            x = late([1, 2, 3])
            work = dist.all_reduce(x[::step], async_op=True)
        work.wait()
        assert x.tolist() == expected


@on_gpu_ranks
def test_the_work_of_a_callback_is_ordered_for_whoever_waits(rank):
    def slowly_add_one(future):
        torch.cuda._sleep(BUSY_CYCLES)
        return future.value()[0] + 1

    future = dist.all_reduce(late([1, 2]), async_op=True).get_future().then(slowly_add_one)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert future.wait().tolist() == [3, 5]


@on_gpu_ranks
def test_sends_and_receives(rank):
    for count in (3, 3_000_000):
        for source in (1 - rank, None):
            with torch.cuda.stream(torch.cuda.Stream()):
                out = late(torch.full([count], 7))
                works = [dist.irecv(out, source), dist.isend(late([rank] * count), 1 - rank)]
            for work in works:
                work.wait()
            assert (out == 1 - rank).all()


@on_gpu_ranks
def test_ddp_averages_gradients(rank):
    for hook in (None, fp16_compress_hook):
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 1).cuda())
        if hook:
            model.register_comm_hook(None, hook)
        for _ in range(3):
            model.zero_grad()
            model(torch.full([1, 3], 1.0 + rank).cuda()).sum().backward()
            assert model.module.weight.grad.tolist() == [[1.5] * 3]


@on_gpu_ranks
def test_indexed_kernels_run_on_the_current_stream(rank):
    with torch.cuda.stream(torch.cuda.Stream()):
        indices = torch.tensor([2, 0]).cuda()
        result = rankfold.gather(late([5, 6, 7]), indices, out_of_range="clamp")
        assert result.device == indices.device
        assert result.tolist() == [7, 5]
        with pytest.raises(rankfold.OutOfRangeError):
            rankfold.gather(result, [2])
