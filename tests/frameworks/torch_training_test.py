"""Each kind of parallelism trains a transformer as it does on Gloo, and as one process does."""

import pytest
import torch
import torch.distributed as dist
from ranks import run_ranks
from torch.distributed import _functional_collectives as functional
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.distributed.pipelining import PipelineStage, Schedule1F1B, ScheduleGPipe
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel
from training import (
    SEQUENCES,
    SHAPE,
    STEPS,
    assert_learns_as_one_process,
    batch,
    new_model,
    new_optimizer,
    on_both_backends,
    train,
    whole_batches,
)

from torch_comparison.transformer import shard


def line():
    return init_device_mesh("cpu", (dist.get_world_size(),))


def square():
    return init_device_mesh("cpu", (2, 2), mesh_dim_names=("outer", "inner"))


def split_tensors(model, mesh):
    plan = {name: ColwiseParallel() for name in ["query", "key", "value", "up"]}
    plan |= {name: RowwiseParallel() for name in ["mix", "down"]}
    for block in model.blocks:
        parallelize_module(block, mesh, plan)
    return model


def ddp(rank):
    return train(DistributedDataParallel(new_model(), bucket_cap_mb=0.02))


def zero(rank):
    model = DistributedDataParallel(new_model())
    options = new_optimizer(model).defaults
    return train(
        model, optimizer=ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, **options)
    )


def fsdp2(rank):
    return train(shard(new_model(), mesh=line()))


def tensor_parallel(rank):
    return train(split_tensors(new_model(), line()), whole_batches())


def functional_collectives(rank):
    model, world = new_model(), dist.group.WORLD

    def average():
        """All the calls are under way before the first result is used."""
        sums = [
            functional.all_gather_tensor(
                functional.reduce_scatter_tensor(parameter.grad, "sum", 0, world), 0, world
            )
            if len(parameter) % world.size() == 0
            else functional.all_reduce(parameter.grad, "sum", world)
            for parameter in model.parameters()
        ]
        for parameter, total in zip(model.parameters(), sums, strict=True):
            parameter.grad = total / world.size()

    return train(model, after_backward=average)


def hybrid_fsdp2(rank):
    return train(shard(new_model(), mesh=square()))


def fsdp2_over_tensor_parallel(rank):
    mesh = square()
    model = shard(split_tensors(new_model(), mesh["inner"]), mesh=mesh["outer"])
    return train(model, [batch(step, mesh.get_group("outer")) for step in range(STEPS)])


@pytest.mark.parametrize(
    ("body", "size"),
    [
        *(
            (body, size)
            for body in [ddp, fsdp2, tensor_parallel, functional_collectives]
            for size in [2, 4]
        ),
        (zero, 3),
        (hybrid_fsdp2, 4),
        (fsdp2_over_tensor_parallel, 4),
    ],
)
def test_the_loss_is_that_of_gloo_and_of_one_process(body, size):
    assert_learns_as_one_process(on_both_backends(body, size))


def test_fsdp2_in_bf16():
    policy = MixedPrecisionPolicy(param_dtype=torch.bfloat16)
    losses = run_ranks(lambda _: train(shard(new_model(), mesh=line(), mp_policy=policy)))
    assert_learns_as_one_process(losses, tolerance=0.03)


class FirstHalf(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.tokens, self.positions, self.block = model.tokens, model.positions, model.blocks[0]

    def forward(self, tokens):
        return self.block(self.tokens(tokens) + self.positions)


def cross_entropy(logits, targets):
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())


@pytest.mark.parametrize("schedule_class", [ScheduleGPipe, Schedule1F1B])
def test_pipelining(schedule_class):
    microbatches = 4

    def body(rank):
        model = new_model()
        second_half = torch.nn.Sequential(model.blocks[1], model.norm, model.head)
        half = [FirstHalf(model), second_half][rank]
        stage = PipelineStage(half, rank, 2, torch.device("cpu"))
        schedule = schedule_class(stage, microbatches, loss_fn=cross_entropy)
        optimizer = new_optimizer(half)
        losses = []
        for tokens in whole_batches():
            optimizer.zero_grad()
            if rank == 0:
                schedule.step(tokens[:, :-1].contiguous())
            else:
                parts = []
                logits = schedule.step(target=tokens[:, 1:], losses=parts)
                assert logits.shape == (SEQUENCES, SHAPE.context, SHAPE.vocabulary)
                losses.append(sum(parts).item() / microbatches)
            optimizer.step()
        return losses

    assert_learns_as_one_process(on_both_backends(body, 2)[1:])
