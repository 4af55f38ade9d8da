"""dispatch_tokens and combine_tokens against a loop over the experts, in one process."""

import itertools

import pytest
import torch
import torch.distributed as dist
from ranks import on_ranks
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import rankfold
from rankfold.torch import combine_tokens, dispatch_tokens, exclude_from_ddp
from rankfold.torch._exchange import Exchange

EXPERTS, WIDTH = 7, 6
TOKENS = [19, 0, 1, 30]  # By rank.
SPREADS = [EXPERTS, [0, 7, 0, 0], [3, 0, 1, 3]]


def inputs(k, dtype):
    """All ranks' tokens, choices, weights and gradients. Nobody chooses expert 2."""
    random = torch.Generator().manual_seed(k)
    count = sum(TOKENS)
    ids = torch.randint(-1, EXPERTS, (count, k), generator=random)
    ids[ids == 2] = -1
    tokens, gradient = torch.randn(2, count, WIDTH, generator=random).to(dtype)
    return tokens, ids, torch.rand(count, k, generator=random), gradient


def expert(number, rows):
    """Exact for each row, whatever rows are beside it."""
    return rows.roll(number, 1) * (number + 1.3)


def reference(tokens, ids, weights):
    wide = torch.promote_types(tokens.dtype, torch.float32)
    total = torch.zeros(tokens.shape, dtype=wide)
    for number in range(EXPERTS):
        token, slot = (ids == number).nonzero(as_tuple=True)
        terms = expert(number, tokens[token]).to(wide)
        if weights is not None:
            terms = terms * weights[token, slot, None]
        total = total.index_add(0, token, terms)
    return total.to(tokens.dtype)


def layer(tokens, ids, weights, spread, group=None):
    grouped, route = dispatch_tokens(tokens, ids, spread, group)
    parts = list(map(expert, route.experts, grouped.split(route.counts))) if route.experts else []
    # A rank without experts gives outputs that autograd knows nothing of.
    outputs = torch.cat(parts) if parts else torch.empty(0, WIDTH, dtype=tokens.dtype)
    return combine_tokens(outputs, route, weights)


def with_gradients(function, tokens, ids, weights, gradient, *more):
    tokens = tokens.clone().requires_grad_()
    weights = None if weights is None else weights.clone().requires_grad_()
    result = function(tokens, ids, weights, *more)
    result.backward(gradient)
    return [result.detach(), tokens.grad, *([] if weights is None else [weights.grad])]


@on_ranks(4)
def test_tokens_arrive_grouped_by_expert(rank):
    for k, spread in itertools.product((0, 1, 3), [*SPREADS, 300]):
        tokens, ids, _, _ = inputs(k, torch.float32)
        own_ids = ids.split(TOKENS)[rank]
        own_ids = own_ids[:, 0].int() if k == 1 else own_ids
        grouped, route = dispatch_tokens(tokens.split(TOKENS)[rank], own_ids, spread)
        if spread == EXPERTS:
            assert list(route.experts) == torch.arange(EXPERTS).tensor_split(4)[rank].tolist()
        expected = [tokens[(ids == number).nonzero()[:, 0]] for number in route.experts]
        assert route.counts == [len(rows) for rows in expected]
        assert torch.equal(grouped, torch.cat([tokens[:0], *expected]))


@on_ranks(4)
def test_results_and_gradients_are_the_same_bits_for_any_spread(rank):
    alone = rankfold.torch.communicator().split(rank)
    dtypes = (torch.float32, torch.float64, torch.bfloat16)
    for k, dtype, is_weighted in itertools.product((1, 4), dtypes, (True, False)):
        tokens, ids, weights, gradient = inputs(k, dtype)
        weights[ids < 0] = torch.nan  # Those of dropped choices do not count.
        everyone = tokens, ids, weights if is_weighted else None, gradient
        expected = with_gradients(reference, *everyone)
        on_one_rank = with_gradients(layer, *everyone, EXPERTS, alone)
        assert torch.equal(on_one_rank[0], expected[0])
        # Autograd adds the reference's terms in another order, and rounds bf16 after each.
        loose = {"atol": 0.13, "rtol": 0.02} if dtype == torch.bfloat16 else {}
        torch.testing.assert_close(on_one_rank[1], expected[1], **loose)
        torch.testing.assert_close(on_one_rank[2:], expected[2:])

        own = [None if each is None else each.split(TOKENS)[rank] for each in everyone]
        for spread in SPREADS:
            found = with_gradients(layer, *own, spread)
            for ours, whole in zip(found, on_one_rank, strict=True):
                assert torch.equal(ours, whole.split(TOKENS)[rank])


@on_ranks(2)
def test_a_token_travels_once_to_a_rank(rank):
    swap, sent = Exchange._swap, []

    def record(self, rows, send_counts, recv_counts):
        if rows.ndim == 2:
            sent.append(send_counts)
        return swap(self, rows, send_counts, recv_counts)

    Exchange._swap = record
    ids = torch.tensor([[0, 1, 2], [3, 4, 5], [0, 5, 4], [-1, -1, -1]])
    _, route = dispatch_tokens(torch.zeros(4, WIDTH), ids, 6)
    assert sum(route.counts) == [8, 10][rank]
    assert sent == [[2, 2]]


class Mixture(nn.Module):
    """Its outputs are wider than its tokens."""

    def __init__(self, numbers):
        super().__init__()
        torch.manual_seed(0)
        self.router = nn.Linear(WIDTH, 4)
        everyone = [nn.Linear(WIDTH, 9) for _ in range(4)]
        self.experts = nn.ModuleList(everyone[number] for number in numbers)

    def forward(self, tokens):
        weights, ids = self.router(tokens).softmax(1).topk(2)
        if len(self.experts) == 4:
            outputs = torch.stack([each(tokens) for each in self.experts], 1)
            return (outputs.take_along_dim(ids[..., None], 1) * weights[..., None]).sum(1)
        grouped, route = dispatch_tokens(tokens, ids, 4)
        pairs = zip(self.experts, grouped.split(route.counts), strict=True)
        return combine_tokens(torch.cat([each(rows) for each, rows in pairs]), route, weights)


@on_ranks(4)
def test_a_layer_beside_ddp(rank):
    tokens = inputs(1, torch.float32)[0].requires_grad_()
    whole = Mixture(range(4))
    whole(tokens).square().sum().backward()

    mixture = Mixture([rank])
    model = DistributedDataParallel(exclude_from_ddp(mixture, also=[mixture.experts]))
    # Only one rank's tokens need a gradient, for which all ranks must send.
    own = tokens.detach().split(TOKENS)[rank].requires_grad_(rank == 3)
    model(own).square().sum().backward()
    torch.testing.assert_close(mixture.router.weight.grad, whole.router.weight.grad / 4)
    torch.testing.assert_close(mixture.experts[0].weight.grad, whole.experts[rank].weight.grad)
    if rank == 3:
        torch.testing.assert_close(own.grad, tokens.grad.split(TOKENS)[rank])


@on_ranks(3)
def test_one_rank_s_mistake_raises_on_all(rank):
    tokens, ids = torch.ones(2, WIDTH), torch.tensor([[0, 1], [2, -1]])
    for bad, kind, message in [
        ((tokens, ids + 1, 3), IndexError, r"rank 1: expert_ids\[1, 0\] is 3, which is outside"),
        ((tokens, ids - 1, 3), IndexError, r"rank 1: expert_ids\[1, 1\] is -2"),
        ((tokens, ids.float(), 3), ValueError, "rank 1: expert_ids holds torch.float32"),
        ((tokens, ids[:1], 3), ValueError, r"rank 1: expert_ids has the shape \[1, 2\]"),
        ((tokens[0], ids, 3), ValueError, "rank 1: tokens has the shape"),
        ((None, ids, 3), ValueError, "rank 1: tokens is a NoneType"),
        ((tokens.to("meta"), ids, 3), ValueError, "rank 1: tokens should be dense and on the CPU"),
        ((tokens, ids, [2, 1]), ValueError, r"rank 1: num_experts is \[2, 1\]"),
        ((tokens, ids, 4), rankfold.MismatchError, r"rank 1 called .*\[2, 1, 1\]"),
        ((tokens.double(), ids, 3), rankfold.MismatchError, "rank 1 called .*float64"),
    ]:
        with pytest.raises(kind, match=message) as caught:
            dispatch_tokens(*(bad if rank == 1 else (tokens, ids, 3)))
        assert 1 in caught.value.ranks

    grouped, route = dispatch_tokens(tokens, ids, 3, dist.group.WORLD)
    for bad, kind, message in [
        ((grouped[1:], route), ValueError, "rank 2: outputs has 2 rows"),
        ((grouped, route, torch.ones(2)), ValueError, r"rank 2: weights is \[2\]"),
        ((grouped, route, torch.ones(2, 2)), rankfold.MismatchError, "no weights"),
    ]:
        with pytest.raises(kind, match=message):
            combine_tokens(*(bad if rank == 2 else (grouped, route)))
    assert combine_tokens(grouped, route)[:, 0].tolist() == [2, 1]
