"""ShardedEmbedding against nn.Embedding on all ranks' batches, in one process."""

import copy
import itertools
import os
import pickle
import re
import runpy
from pathlib import Path

import pytest
import torch
import torch._dynamo  # Optimizers load it, which would take every rank seconds.
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from ranks import on_ranks, run_ranks
from torch import nn
from torch.distributed.checkpoint.state_dict import get_model_state_dict, set_model_state_dict
from torch.nn.parallel import DistributedDataParallel

import rankfold
from rankfold.torch import ShardedEmbedding, exclude_from_ddp

SHARDINGS = ("blocks", "cyclic")
ROWS, WIDTH = 23, 5
# Each rank's indices have a shape of their own. One has none, and one has a scalar.
SHAPES = [(7, 3, 2), (0, 4), (), (1, 2, 1, 1, 3, 1, 1, 2, 5)]


def table(rows=ROWS, dtype=torch.float32):
    return torch.randn(rows, WIDTH, generator=torch.Generator().manual_seed(1)).to(dtype)


def batches(rows=ROWS, dtype=torch.float32, seed=0):
    """Every rank's indices, and the gradients of its rows."""
    random = torch.Generator().manual_seed(seed)
    indices = [torch.randint(rows, shape, generator=random) for shape in SHAPES]
    return indices, [torch.randn(*shape, WIDTH, generator=random).to(dtype) for shape in SHAPES]


def joined(indices, gradients):
    flat_indices = torch.cat([each.reshape(-1) for each in indices])
    return flat_indices, torch.cat([each.reshape(-1, WIDTH) for each in gradients])


def own(embedding, whole):
    return whole[list(embedding.local_rows)]


def pretrained(whole, **options):
    return ShardedEmbedding.from_pretrained(whole, freeze=False, **options)


@on_ranks(4)
def test_rows_and_gradients_have_the_bits_of_one_process(rank):
    dtypes = (torch.float32, torch.float64, torch.bfloat16, torch.float16)
    for sharding, dtype, rows, padding, average in itertools.product(
        SHARDINGS, dtypes, (ROWS, 2), (None, -1), (False, True)
    ):
        whole = table(rows, dtype)
        embedding = pretrained(whole, sharding=sharding, padding_idx=padding, average=average)
        assert torch.equal(embedding.full_weight(), whole)
        indices, gradients = batches(rows, dtype)
        found = embedding(indices[rank].int() if average else indices[rank])
        assert torch.equal(found, whole[indices[rank]])
        found.backward(gradients[rank])

        # Narrow floats are summed in f32, and rounded once.
        wide = torch.promote_types(dtype, torch.float32)
        reference = nn.Embedding.from_pretrained(whole.to(wide), False, padding)
        all_indices, all_gradients = joined(indices, gradients)
        reference(all_indices).backward((all_gradients / (4 if average else 1)).to(wide))
        assert torch.equal(embedding.weight.grad, own(embedding, reference.weight.grad.to(dtype)))


@on_ranks(4)
def test_sparse_gradients_serve_the_sparse_optimizers(rank):
    optimizers = (torch.optim.SGD, torch.optim.SparseAdam, torch.optim.Adagrad)
    for sharding, make, rows in itertools.product(SHARDINGS, optimizers, (ROWS, 3)):
        embedding = pretrained(table(rows), sharding=sharding, padding_idx=1, sparse=True)
        reference = nn.Embedding.from_pretrained(table(rows), False, 1, sparse=True)
        ours, theirs = (make(each.parameters(), lr=0.25) for each in (embedding, reference))
        for step in range(3):
            indices, gradients = batches(rows, seed=step)
            embedding(indices[rank]).backward(gradients[rank])
            all_indices, all_gradients = joined(indices, gradients)
            reference(all_indices).backward(all_gradients)
            assert embedding.weight.grad.is_sparse
            expected = own(embedding, reference.weight.grad.to_dense())
            assert torch.equal(embedding.weight.grad.to_dense(), expected)
            for optimizer in (ours, theirs):
                optimizer.step()
                optimizer.zero_grad()
        torch.testing.assert_close(embedding.full_weight(), reference.weight.detach())


@on_ranks(4)
def test_a_fused_update_follows_its_rate_and_leaves_no_gradient(rank):
    for sharding in SHARDINGS:
        whole = table()
        embedding = pretrained(whole, sharding=sharding, padding_idx=4, fused_lr=1, average=True)
        for step, rate in enumerate((0.3, 0.1)):
            embedding.fused_lr = rate
            indices, gradients = batches(seed=step)
            first, second = embedding(indices[rank]), embedding(indices[rank])
            torch.autograd.backward([first, second], [gradients[rank]] * 2)
            all_indices, all_gradients = joined(indices, gradients)
            kept = all_indices != 4
            for _ in range(2):
                whole.index_add_(0, all_indices[kept], all_gradients[kept] * (-rate / 4))
            assert embedding.weight.grad is None
            assert torch.equal(embedding.full_weight(), whole)


@on_ranks(3)
def test_the_first_weights_do_not_depend_on_the_split(rank):
    alone = rankfold.torch.communicator().split(rank)
    pair = dist.new_group([0, 2])
    torch.manual_seed(0)
    expected = ShardedEmbedding(2000, 500, 7, group=alone).weight.detach()
    assert len(expected[:, :4].unique(dim=0)) == 2000
    assert not expected[7].any()
    assert abs(expected.mean()) < 0.01 and abs(expected.std() - 1) < 0.01
    for sharding, group in itertools.product(SHARDINGS, [None] if rank == 1 else [None, pair]):
        torch.manual_seed(rank)  # That of rank 0 counts.
        embedding = ShardedEmbedding(2000, 500, 7, sharding=sharding, group=group)
        assert torch.equal(embedding.weight, own(embedding, expected))
    assert not torch.equal(ShardedEmbedding(2000, 500, 7, group=alone).weight, expected)


@on_ranks(3)
def test_one_rank_s_mistake_raises_on_all(rank):
    embedding = pretrained(table())
    for bad in (ROWS, -1):
        with pytest.raises(IndexError, match=rf"rank 1: indices\[1\] is {bad}") as caught:
            embedding(torch.tensor([0, bad if rank == 1 else 1]))
        assert caught.value.ranks == (1,)
    with pytest.raises(ValueError):
        embedding(torch.tensor([0.5 if rank == 2 else 1]))
    for options, message in [
        ({"padding_idx": 9}, r"padding_idx is 9, which is outside \[-9, 9\)"),
        ({"sharding": "rows"}, "sharding is 'rows'"),
        ({"dtype": torch.int32}, "dtype is torch.int32"),
        ({"fused_lr": -1.0}, "fused_lr is -1.0"),
        ({"fused_lr": 1.0, "sparse": True}, "fused_lr leaves no gradient"),
    ]:
        with pytest.raises(ValueError, match=f"rank 1: {message}.*also at fault: rank 2"):
            ShardedEmbedding(9, 2, **(options if rank else {}))
    with pytest.raises(rankfold.MismatchError, match=r"\(9, 2.*rank 2 called ShardedEmbedding\(10"):
        ShardedEmbedding(9 + rank // 2, 2)
    with pytest.raises(ValueError, match="should be a matrix"):
        pretrained(torch.zeros(3))
    assert torch.equal(embedding(torch.arange(ROWS)), table())


@on_ranks(2)
def test_copies_conversions_and_compilation(rank):
    embedding = pretrained(table())
    twin = copy.deepcopy(embedding).bfloat16()
    twin.weight.data += 1
    everything = torch.arange(ROWS)
    assert torch.equal(twin(everything), table(dtype=torch.bfloat16) + 1)
    assert not ShardedEmbedding.from_pretrained(table())(everything).requires_grad
    with pytest.raises(rankfold.MismatchError, match="freeze=True"):
        ShardedEmbedding.from_pretrained(table(), freeze=rank == 0)
    with pytest.raises(TypeError, match="state_dict"):
        pickle.dumps(embedding)
    doubled = torch.compile(lambda indices: 2 * embedding(indices), backend="eager")(everything)
    assert torch.equal(doubled, 2 * table())
    doubled.sum().backward()
    assert (embedding.weight.grad == 4).all()


@on_ranks(3)
def test_states_name_their_rows(rank, tmp_path):
    def model(sharding="blocks", rows=24):
        return nn.Sequential(ShardedEmbedding(rows, WIDTH, sharding=sharding))

    whole = table(24)
    for sharding in SHARDINGS:
        saved = nn.Sequential(pretrained(whole, sharding=sharding))
        states = [None] * 3
        dist.all_gather_object(states, saved.state_dict())
        merged = {key: shard for state in states for key, shard in state.items()}
        for state, target in [
            (states[rank], sharding),
            *itertools.product([merged, {"0.weight": whole}], SHARDINGS),
        ]:
            loaded = model(target)
            loaded.load_state_dict(state)
            assert torch.equal(loaded[0].full_weight(), whole)
        for state, message in [
            (states[rank - 1], "this rank needs"),
            ({**merged, "0.weight": whole}, "under another key too"),
            ({"0.weight": saved[0].weight}, r"should have the shape \[24, 5\]"),
        ]:
            with pytest.raises(RuntimeError, match=message):
                model(sharding).load_state_dict(state, strict=False)
        with pytest.raises(RuntimeError, match="a table of 24 rows"):
            model(sharding, 21).load_state_dict(merged)

        dcp.save(get_model_state_dict(saved), checkpoint_id=tmp_path / sharding)
        loaded = model(sharding)
        state = get_model_state_dict(loaded)
        dcp.load(state, checkpoint_id=tmp_path / sharding)
        set_model_state_dict(loaded, state)
        assert torch.equal(loaded[0].full_weight(), whole)


class Tower(nn.Module):
    """Its look-up comes first or last, so DDP's buckets are ready before its backward or after."""

    def __init__(self, embedding):
        super().__init__()
        torch.manual_seed(0)
        self.dense = nn.Linear(WIDTH, WIDTH)
        self.embedding = self.alias = embedding

    def forward(self, indices, x, looks_up_first):
        if looks_up_first:
            return (self.embedding(indices) * self.dense(x)).sum()
        return (self.dense(x) * self.embedding(indices)).sum()


@on_ranks(4)
def test_beside_ddp(rank):
    for options in ({}, {"sparse": True}, {"fused_lr": 0.1}):
        embedding = pretrained(table(24), average=True, **options)
        model = DistributedDataParallel(exclude_from_ddp(Tower(embedding)))
        reference = Tower(nn.Embedding.from_pretrained(table(24), freeze=False))
        optimizer = torch.optim.SGD([*model.parameters(), *reference.parameters()], lr=0.1)
        for step in range(3):
            indices, inputs = batches(seed=step)
            model(indices[rank], inputs[rank], rank % 2).backward()
            (reference(*joined(indices, inputs), True) / 4).backward()
            optimizer.step()
            optimizer.zero_grad()
        torch.testing.assert_close(embedding.full_weight(), reference.embedding.weight.detach())
        torch.testing.assert_close(model.module.dense.weight, reference.dense.weight)

    careless = DistributedDataParallel(Tower(pretrained(table(24))))
    with pytest.raises(RuntimeError, match="exclude_from_ddp"):
        careless(indices[rank], inputs[rank], True)
    with pytest.raises(ValueError, match="wrapped already"):
        exclude_from_ddp(careless)


@on_ranks(4)
def test_ddp_may_hold_the_replicas_of_a_shard(rank):
    across, _ = dist.new_subgroups_by_enumeration([[0, 1], [2, 3]])
    replicas, _ = dist.new_subgroups_by_enumeration([[0, 2], [1, 3]])
    embedding = pretrained(table(), group=across, average=True)
    model = DistributedDataParallel(embedding, process_group=replicas)
    indices, gradients = batches()
    model(indices[rank]).backward(gradients[rank])
    expected = torch.zeros(ROWS, WIDTH).index_add_(0, *joined(indices, gradients)) / 4
    torch.testing.assert_close(embedding.weight.grad, own(embedding, expected))


def test_the_example_learns(capfd, monkeypatch):
    def body(rank):
        store = dist.FileStore(os.environ["TEST_STORE"], -1)
        start = dist.init_process_group
        monkeypatch.setattr(
            dist,
            "init_process_group",
            lambda name: start(name, store=store, rank=rank, world_size=2),
        )
        example = Path(__file__).parents[2] / "examples/sharded_embedding.py"
        runpy.run_path(str(example), run_name="__main__")

    run_ranks(body, backend=None)
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", capfd.readouterr().out)]
    assert len(losses) == 5 and losses[-1] < losses[0] / 2, losses
