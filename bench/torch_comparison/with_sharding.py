"""The workloads of sharded tables and layers. On Gloo, the same is written with torch's ops."""

import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist

import rankfold
import rankfold.torch

from .cases import Case
from .workload import Workload

TABLE_BYTES = 64 << 20
BATCHES = 8  # They take turns, so that the rows of a small one do not stay in the nearest caches.
RATE = 2.0**-4
EXPERTS = 16
TOP_K = 2

# Takes indices and the gradient of their rows. Gives the rows as they were before the update.
Step = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def _numbers(rows: int, width: int, seed: int) -> torch.Tensor:
    """Small whole numbers, whose sums are exact in any order."""
    period = torch.randint(-4, 5, (1021,), generator=torch.Generator().manual_seed(seed)).float()
    return period.repeat(rows * width // len(period) + 1)[: rows * width].view(rows, width)


def _checksum(results: Sequence[torch.Tensor]) -> float:
    sums = torch.cat([result.detach().abs().sum(1) for result in results]).double()
    return float(sums @ torch.arange(1, len(sums) + 1).double())


def _swap(rows: torch.Tensor, sent: list[int], received: list[int]) -> torch.Tensor:
    out = rows.new_empty(sum(received), *rows.shape[1:])
    dist.all_to_all_single(out, rows, received, sent)
    return out


def _swap_counts(counts: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(counts)
    dist.all_to_all_single(out, counts)
    return out


class _TorchTable:
    """Cyclic, as the one that it is compared with."""

    def __init__(self, shard: torch.Tensor, rate: float | None) -> None:
        self._shard = shard
        self._rate = rate
        self._size = dist.get_world_size()

    def step_plainly(self, ids: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
        owners, order = (ids % self._size).to(torch.uint8).sort(stable=True)
        places = torch.empty_like(order).scatter_(0, order, torch.arange(len(order)))
        local_rows = ids.index_select(0, order) // self._size
        return self._step(owners, local_rows, places, gradient.index_select(0, order))

    def step_with_unique(self, ids: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
        length = len(self._shard)
        keys, places = (ids % self._size * length + ids // self._size).unique(return_inverse=True)
        sums = gradient.new_zeros(len(keys), gradient.shape[1]).index_add_(0, places, gradient)
        return self._step(keys // length, keys % length, places, sums)

    def _step(
        self, owners: torch.Tensor, rows: torch.Tensor, places: torch.Tensor, updates: torch.Tensor
    ) -> torch.Tensor:
        counts = owners.bincount(minlength=self._size)
        sent, received = counts.tolist(), _swap_counts(counts).tolist()
        asked = _swap(rows, sent, received)
        found = _swap(self._shard.index_select(0, asked), received, sent).index_select(0, places)
        # index_add_ takes up to three times as long with alpha.
        if self._rate is not None:
            updates.mul_(-self._rate)
        self._shard.index_add_(0, asked, _swap(updates, sent, received))
        return found


def _table_step(shard: torch.Tensor) -> Step:
    table = rankfold.ShardedTable(rankfold.torch.communicator(), shard, "cyclic")

    def step(ids: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
        found = table.gather(ids)
        table.scatter_rows(ids, updates, "add")
        return found

    return step


def _layer_step(shard: torch.Tensor) -> Step:
    rows, width = len(shard) * dist.get_world_size(), shard.shape[1]
    table = rankfold.torch.ShardedEmbedding.from_pretrained(
        torch.zeros(()).expand(rows, width), freeze=False, sharding="cyclic", fused_lr=RATE
    )
    table.weight.data.copy_(shard)

    def step(ids: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
        found = table(ids)
        found.backward(gradient)
        return found

    return step


def _fastest(
    steps: Sequence[Step], batches: Sequence[torch.Tensor], gradient: torch.Tensor
) -> Step:
    seconds = torch.zeros(3, len(steps))
    for turn, (number, step) in itertools.product(range(len(seconds)), enumerate(steps)):
        start = time.perf_counter()
        step(batches[turn], gradient)
        seconds[turn, number] = time.perf_counter() - start
    dist.all_reduce(seconds)
    return steps[int(seconds.median(0).values.argmin())]


def _embedding(
    case: Case, draw: Callable[[int, torch.Generator], torch.Tensor], is_layer: bool = False
) -> Workload:
    rank, size = dist.get_rank(), dist.get_world_size()
    shard = _numbers(TABLE_BYTES // (4 * case.width * size), case.width, rank)
    ids = draw(len(shard) * size, torch.Generator().manual_seed(rank))
    batches = ids.split(case.batch)
    gradient = _numbers(case.batch, case.width, size + rank)
    if dist.get_backend() == "gloo":
        table = _TorchTable(shard, RATE if is_layer else None)
        steps: list[Step] = [table.step_plainly, table.step_with_unique]
    else:
        steps = [_layer_step(shard) if is_layer else _table_step(shard)]
    turns = itertools.cycle(batches)

    def check() -> float:
        # Each step finds the update of the one before.
        results = [steps[turn % len(steps)](batches[0], gradient) for turn in range(3)]
        if len(steps) > 1:
            steps[:] = [_fastest(steps, batches, gradient)]
        return _checksum(results)

    return Workload(lambda: steps[0](next(turns), gradient), check)


def uniform(case: Case) -> Workload:
    count = BATCHES * case.batch
    return _embedding(case, lambda rows, random: torch.randint(rows, (count,), generator=random))


def zipf(case: Case, is_layer: bool = False) -> Workload:
    """Row i is drawn in proportion to 1 / (i + 1)."""

    def draw(rows: int, random: torch.Generator) -> torch.Tensor:
        totals = (1 / torch.arange(1, rows + 1).double()).cumsum(0)
        points = torch.rand(BATCHES * case.batch, generator=random).double() * totals[-1]
        return torch.searchsorted(totals, points)

    return _embedding(case, draw, is_layer)


def zipf_layer(case: Case) -> Workload:
    """A step of SGD. Only rankfold's side goes through autograd."""
    return zipf(case, is_layer=True)


class _Swap(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: torch.Tensor, sent: list[int], received: list[int]) -> torch.Tensor:
        ctx.counts = received, sent
        return _swap(rows, sent, received)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return _swap(gradient.contiguous(), *ctx.counts), None, None


# Takes the rows for this rank's experts, and the number for each.
Experts = Callable[[torch.Tensor, list[int]], torch.Tensor]


def _torch_moe(
    tokens: torch.Tensor, ids: torch.Tensor, weights: torch.Tensor, experts: Experts
) -> torch.Tensor:
    size = dist.get_world_size()
    order = ids.flatten().argsort(stable=True)
    sources = order // TOP_K
    counts = ids.flatten().bincount(minlength=EXPERTS).view(size, -1)
    heard = _swap_counts(counts)
    sent, received = counts.sum(1).tolist(), heard.sum(1).tolist()
    arrivals = torch.arange(heard.shape[1]).repeat(size).repeat_interleave(heard.flatten())
    by_expert = arrivals.argsort(stable=True)
    grouped = _Swap.apply(tokens.index_select(0, sources), sent, received).index_select(
        0, by_expert
    )
    outputs = experts(grouped, heard.sum(0).tolist())
    returned = _Swap.apply(outputs.index_select(0, by_expert.argsort()), received, sent)
    return torch.zeros_like(tokens).index_add_(0, sources, returned * weights.view(-1, 1)[order])


def _rankfold_moe(
    tokens: torch.Tensor, ids: torch.Tensor, weights: torch.Tensor, experts: Experts
) -> torch.Tensor:
    grouped, route = rankfold.torch.dispatch_tokens(tokens, ids, EXPERTS)
    return rankfold.torch.combine_tokens(experts(grouped, route.counts), route, weights)


def moe(case: Case) -> Workload:
    """Dispatch and combine, forward and backward. In the timed calls, experts do nothing."""
    rank = dist.get_rank()
    scores = torch.rand(case.batch, EXPERTS, generator=torch.Generator().manual_seed(rank))
    weights, ids = scores.topk(TOP_K)
    inputs = _numbers(case.batch, case.width, rank).requires_grad_(), weights.requires_grad_()
    gradient = _numbers(case.batch, case.width, rank + 1)
    layer = _torch_moe if dist.get_backend() == "gloo" else _rankfold_moe

    def step(experts: Experts) -> list[torch.Tensor]:
        result = layer(inputs[0], ids, inputs[1], experts)
        result.backward(gradient)
        results = [result, *(each.grad for each in inputs)]
        for each in inputs:
            each.grad = None
        return results

    def scale(rows: torch.Tensor, counts: list[int]) -> torch.Tensor:
        return torch.cat([part * (n + rank) for n, part in enumerate(rows.split(counts), 1)])

    return Workload(lambda: step(lambda rows, _: rows), lambda: _checksum(step(scale)))
