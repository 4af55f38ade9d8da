"""The workloads that are one step of training."""

import itertools

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.nn.parallel import DistributedDataParallel

from .cases import Case
from .transformer import Shape, make_batch, make_model, shard
from .workload import Workload

SHAPE = Shape(vocabulary=512, context=32, width=256, head_width=32, layers=4)
SEQUENCES_PER_RANK = 4


def _training(model: torch.nn.Module) -> Workload:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, foreach=True)
    seeds = itertools.count(dist.get_rank(), dist.get_world_size())

    def step() -> float:
        optimizer.zero_grad()
        loss = model(make_batch(SHAPE, SEQUENCES_PER_RANK, next(seeds)))
        loss.backward()
        optimizer.step()
        return float(loss.detach())

    # The second loss depends on the first step's gradients. DDP also rebuilds its buckets then.
    return Workload(step, check=lambda: step() + step())


def unshared(case: Case) -> Workload:
    return _training(make_model(SHAPE))


def ddp(case: Case) -> Workload:
    return _training(DistributedDataParallel(make_model(SHAPE), gradient_as_bucket_view=True))


def fsdp2(case: Case) -> Workload:
    mesh = init_device_mesh("cpu", (dist.get_world_size(),))
    return _training(shard(make_model(SHAPE), mesh=mesh))
