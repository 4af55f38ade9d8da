"""DistributedDataParallel's options, and its failures."""

import multiprocessing
import os
import signal

import pytest
import torch
import torch.distributed as dist
from ranks import Signals, on_ranks, run_ranks
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from training import (
    STEPS,
    assert_learns_as_one_process,
    batch,
    new_model,
    on_both_backends,
    train,
    weights,
)


@pytest.mark.parametrize("size", [3, 4])
def test_the_weights_have_the_same_bits_whatever_the_bucket_size(size):
    def body(rank):
        outcomes = set()
        for megabytes, as_view in [(0.001, False), (0.01, True), (0.04, False), (25, True)]:
            model = DistributedDataParallel(
                new_model(), bucket_cap_mb=megabytes, gradient_as_bucket_view=as_view
            )
            train(model)
            outcomes.add(weights(model))
        return outcomes

    assert len(set.union(*run_ranks(body, size))) == 1
    # These sizes do change the order of addition where it can change.
    assert len(set.union(*run_ranks(body, size, backend="gloo"))) > 1


def test_sparse_embeddings():
    def body(rank):
        model = new_model()
        model.tokens.sparse = True
        losses = train(DistributedDataParallel(model, bucket_cap_mb=0.02))
        assert model.tokens.weight.grad.is_sparse
        return losses

    assert_learns_as_one_process(on_both_backends(body, 3))


class Branches(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.norm = torch.nn.BatchNorm1d(4)  # DDP broadcasts its buffers at every step.
        self.branches = torch.nn.ModuleList(torch.nn.Linear(4, 4) for _ in range(4))

    def forward(self, branch):
        x = torch.randn(8, 4, generator=torch.Generator().manual_seed(branch))
        return self.branches[branch](self.norm(x)).square().mean()


def test_parameters_that_some_or_all_ranks_leave_unused():
    def body(rank):
        model = Branches()
        parallel = DistributedDataParallel(model, find_unused_parameters=True)
        train(parallel, [(rank + step) % 3 for step in range(4)])
        assert [branch.weight.grad is None for branch in model.branches].count(True) == 2
        return [tensor.tolist() for tensor in model.state_dict().values()]

    on_both_backends(body, 2)


def test_join_with_uneven_inputs():
    def body(rank):
        model = DistributedDataParallel(new_model())
        with model.join():
            train(model, map(batch, range(1 + 2 * rank)))
        return model.module.head.weight.tolist()

    first, *others = on_both_backends(body, 3)
    assert others == [first, first]
    assert first != new_model().head.weight.tolist()


def power_sgd_state():
    return powerSGD_hook.PowerSGDState(None, matrix_approximation_rank=4, start_powerSGD_iter=2)


HOOKS = {
    "all_reduce": (default_hooks.allreduce_hook, lambda: None, 1e-5),
    "fp16": (default_hooks.fp16_compress_hook, lambda: None, 1e-3),
    # torch refuses its bf16 hook, by name, unless NCCL or XCCL could run here.
    "bf16": (lambda *arguments: default_hooks.bf16_compress_hook(*arguments), lambda: None, 1e-2),
    "PowerSGD": (powerSGD_hook.powerSGD_hook, power_sgd_state, 0.2),
}


@pytest.mark.parametrize("name", HOOKS)
def test_communication_hooks(name):
    hook, new_state, tolerance = HOOKS[name]

    def body(rank):
        # PowerSGD's callbacks make calls, whose order among several buckets is left to chance.
        model = DistributedDataParallel(
            new_model(), bucket_cap_mb=25 if name == "PowerSGD" else 0.02
        )
        model.register_comm_hook(new_state(), lambda state, bucket: hook(state, bucket))
        return train(model), weights(model)

    losses, outcomes = zip(*run_ranks(body, 3), strict=True)
    assert len(set(outcomes)) == 1
    assert_learns_as_one_process(losses, tolerance)


def loader(**options):
    batches = [batch(step).tolist() for step in range(STEPS)]
    return DataLoader(
        batches, None, collate_fn=torch.tensor, multiprocessing_context="fork", **options
    )


def test_data_loader_workers_come_and_go_beside_the_group():
    def body(rank):
        model = DistributedDataParallel(new_model())
        # Rank 0 forks its workers while this is under way.
        total, signals = torch.ones(1 << 18), Signals()
        if rank == 1:
            signals.wait("forked")
        work = dist.all_reduce(total, async_op=True)
        batches = iter(loader(num_workers=2))
        signals.give("forked")
        losses = train(model, batches)
        work.wait()
        assert (total == 2).all()
        dist.barrier()  # The workers have ended.
        return losses

    assert_learns_as_one_process(run_ranks(body))


@pytest.mark.parametrize("when", ["forward", "backward"])
@on_ranks(4, dying=[2])
def test_every_survivor_names_a_rank_that_dies_in_training(rank, when, tmp_path):
    module = new_model()
    model = DistributedDataParallel(module, bucket_cap_mb=0.01)
    train(model, map(batch, range(2)))

    def die(*_):
        os.kill(os.getpid(), signal.SIGKILL)

    if rank == 2:
        # A DataLoader worker outlives the rank, and must not hide its death.
        batches = iter(loader(num_workers=1))
        next(batches)
        (worker,) = multiprocessing.active_children()
        (tmp_path / "worker").write_text(str(worker.pid))
        os.kill(worker.pid, signal.SIGSTOP)
        if when == "forward":
            module.blocks[1].register_forward_hook(die)
        else:
            module.blocks[0].up.weight.register_hook(die)
    try:
        with pytest.raises(RuntimeError, match="rank 2 exited"):
            train(model)
    finally:
        if rank == 0:
            os.kill(int((tmp_path / "worker").read_text()), signal.SIGKILL)
