"""The workloads that are one call of torch.distributed, on f32."""

from collections.abc import Callable

import torch
import torch.distributed as dist

from .cases import Case
from .workload import Workload


def _numbers(size: int) -> torch.Tensor:
    """Small whole numbers, whose sums are exact in any order."""
    period = torch.randint(16, (1021,), generator=torch.Generator().manual_seed(dist.get_rank()))
    count = size // 4
    return period.float().repeat(count // len(period) + 1)[:count]


def _workload(run: Callable[[], object], out: torch.Tensor) -> Workload:
    def check() -> float:
        run()
        sample = out[:: len(out) // 1000 + 1].double()
        checksum = float(sample @ torch.arange(1, len(sample) + 1).double())
        out.zero_()  # Or sums in place would overflow.
        return checksum

    return Workload(run, check)


def all_reduce(case: Case) -> Workload:
    x = _numbers(case.size)
    return _workload(lambda: dist.all_reduce(x), x)


def async_all_reduce(case: Case) -> Workload:
    x = _numbers(case.size)
    return _workload(lambda: dist.all_reduce(x, async_op=True).wait(), x)


def reduce_scatter(case: Case) -> Workload:
    out = _block(case)
    x = _numbers(out.nbytes * dist.get_world_size())
    return _workload(lambda: dist.reduce_scatter_single(out, x), out)


def all_gather(case: Case) -> Workload:
    x = _block(case)
    out = _numbers(x.nbytes * dist.get_world_size())
    return _workload(lambda: dist.all_gather_single(out, x), out)


def broadcast(case: Case) -> Workload:
    x = _numbers(case.size)
    return _workload(lambda: dist.broadcast(x, 0), x)


def all_to_all(case: Case) -> Workload:
    x = _numbers(_block(case).nbytes * dist.get_world_size())
    out = torch.zeros_like(x)
    return _workload(lambda: dist.all_to_all_single(out, x), out)


def barrier(case: Case) -> Workload:
    return Workload(dist.barrier, check=lambda: 0.0)


def _block(case: Case) -> torch.Tensor:
    return _numbers(case.size // dist.get_world_size())
