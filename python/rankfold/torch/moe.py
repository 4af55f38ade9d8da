"""Takes tokens to the ranks of their experts, and brings the experts' outputs back."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch.autograd.function import once_differentiable

import rankfold
from rankfold.torch._exchange import Exchange, take
from rankfold.torch._layers import agree, even_bounds, layer_communicator, never_compiled

_INDEX_DTYPES = (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)


class TokenRoute:
    """Where the tokens of one dispatch_tokens went."""

    def __init__(self, exchange: Exchange, shape: torch.Size, link: torch.Tensor) -> None:
        self._exchange = exchange
        self._shape = shape
        self._link = link

    @property
    def experts(self) -> range:
        """This rank's experts."""
        return self._exchange.experts

    @property
    def counts(self) -> list[int]:
        """The number of rows for each of them."""
        return list(self._exchange.counts)


@never_compiled
def dispatch_tokens(
    tokens: torch.Tensor,
    expert_ids: torch.Tensor,
    num_experts: int | Sequence[int],
    group: "dist.ProcessGroup | rankfold.Communicator | None" = None,
) -> tuple[torch.Tensor, TokenRoute]:
    """Collective. Gives all ranks' tokens for this rank's experts, grouped by expert.

    `tokens` is [count, width], and `expert_ids` is [count] or [count, k], with -1 for no expert.
    Ranks have the experts in consecutive runs: `num_experts` is their total, to be shared evenly,
    or each rank's number. An expert's rows are in the order of their ranks, and then their tokens.
    """
    comm = layer_communicator(group)
    terms: str | rankfold.Error
    try:
        bounds = _expert_bounds(num_experts, comm.size)
        _check_matrix("tokens", tokens)
        choices = _choices(expert_ids, len(tokens), bounds[-1])
        counts = [end - start for start, end in itertools.pairwise(bounds)]
        terms = f"dispatch_tokens({_describe(tokens)}, experts by rank {counts})"
    except rankfold.Error as error:
        terms = error
    anchor = _anchor(any(agree(comm, terms, _needs_gradient(tokens))))
    exchange = Exchange(comm, choices, bounds)
    grouped, link = _Dispatch.apply(tokens, anchor, exchange)
    return grouped, TokenRoute(exchange, expert_ids.shape, link)


@never_compiled
def combine_tokens(
    outputs: torch.Tensor, route: TokenRoute, weights: torch.Tensor | None = None
) -> torch.Tensor:
    """Collective. Gives, for each of this rank's tokens, the weighted sum of its experts' outputs.

    `outputs` has a row, of any width, for each row that dispatch_tokens gave. `weights` has the
    shape of its `expert_ids`. A token's terms are added by rising expert, in f32 at least.
    """
    exchange = route._exchange
    terms: str | rankfold.Error
    try:
        _check_outputs(outputs, sum(exchange.counts))
        if weights is not None:
            _check_weights(weights, route._shape)
        weighting = "no weights" if weights is None else f"weights of {weights.dtype}"
        terms = f"combine_tokens({_describe(outputs)}, {weighting})"
    except rankfold.Error as error:
        terms = error
    anyone_needs_gradient = any(agree(exchange.comm, terms, _needs_gradient(outputs)))
    anchor = _anchor(anyone_needs_gradient)
    combined: torch.Tensor = _Combine.apply(outputs, weights, anchor, route._link, exchange)
    return combined


def _needs_gradient(tensor: object) -> bool:
    return torch.is_grad_enabled() and getattr(tensor, "requires_grad", False)


def _anchor(requires_grad: bool) -> torch.Tensor:
    """An input that makes this rank join in a backward which only other ranks have a use for."""
    return torch.empty(0, device="cpu", requires_grad=requires_grad)


class _Dispatch(torch.autograd.Function):
    """Its second result links it to _Combine, for ranks whose outputs do not use the first."""

    @staticmethod
    def forward(
        ctx: Any, tokens: torch.Tensor, anchor: torch.Tensor, exchange: Exchange
    ) -> tuple[torch.Tensor, torch.Tensor]:
        ctx.exchange = exchange
        return exchange.send_tokens(tokens), torch.empty_like(anchor)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: torch.Tensor, _link: torch.Tensor) -> Any:
        returned = ctx.exchange.return_pairs(gradient)
        return ctx.exchange.sum_pairs(returned) if ctx.needs_input_grad[0] else None, None, None


class _Combine(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        outputs: torch.Tensor,
        weights: torch.Tensor | None,
        anchor: torch.Tensor,
        link: torch.Tensor,
        exchange: Exchange,
    ) -> torch.Tensor:
        ctx.exchange = exchange
        returned = exchange.return_pairs(outputs)
        if weights is None:
            ctx.save_for_backward(None, None)
            return exchange.sum_pairs(returned)
        is_kept = ctx.needs_input_grad[1]
        ctx.save_for_backward(weights, returned if is_kept else None)
        factors = _factors(weights, outputs.dtype, exchange)
        is_spare = not is_kept and returned.dtype == factors.dtype
        terms = returned.mul_(factors) if is_spare else returned * factors
        return exchange.sum_pairs(terms).to(outputs.dtype)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: torch.Tensor) -> Any:
        exchange: Exchange = ctx.exchange
        weights, returned = ctx.saved_tensors
        for_outputs = for_weights = None
        if ctx.needs_input_grad[2]:  # On all ranks, or on none.
            for_outputs = exchange.send_tokens(gradient)
            if weights is not None:
                for_outputs.mul_(exchange.send_pairs(_factors(weights, gradient.dtype, exchange)))
        if ctx.needs_input_grad[1]:
            wide = _working_dtype(weights.dtype, gradient.dtype)
            products = take(gradient, exchange.tokens).to(wide).mul_(returned)
            for_weights = weights.new_zeros(weights.shape)
            for_weights.view(-1)[torch.from_numpy(exchange.slots)] = products.sum(1).to(weights)
        return for_outputs, for_weights, None, None, None


def _working_dtype(first: torch.dtype, second: torch.dtype) -> torch.dtype:
    return torch.float64 if torch.float64 in (first, second) else torch.float32


def _factors(weights: torch.Tensor, dtype: torch.dtype, exchange: Exchange) -> torch.Tensor:
    """A column with the weight of each pair."""
    return take(weights.reshape(-1, 1), exchange.slots).to(_working_dtype(weights.dtype, dtype))


def _describe(rows: torch.Tensor) -> str:
    return f"rows of [{rows.shape[1]}] {rows.dtype}"


def _expert_bounds(num_experts: Any, ranks: int) -> list[int]:
    is_each = isinstance(num_experts, Sequence)
    counts = num_experts if is_each else [num_experts] * ranks
    if len(counts) != ranks or not all(hasattr(n, "__index__") and n >= 0 for n in counts):
        raise rankfold.InvalidArgumentError(
            f"num_experts is {num_experts!r}, but should be a count, or one for each of the "
            f"{ranks} ranks"
        )
    if is_each:
        return list(itertools.accumulate(map(int, counts), initial=0))
    return even_bounds(int(num_experts), ranks)


def _choices(expert_ids: torch.Tensor, token_count: int, expert_count: int) -> Any:
    _check_tensor("expert_ids", expert_ids)
    if expert_ids.dtype not in _INDEX_DTYPES:
        raise rankfold.InvalidArgumentError(f"expert_ids holds {expert_ids.dtype}, not integers")
    if expert_ids.dim() not in (1, 2) or len(expert_ids) != token_count:
        raise rankfold.InvalidArgumentError(
            f"expert_ids has the shape {list(expert_ids.shape)}, but should have "
            f"[{token_count}] or [{token_count}, k]"
        )
    ids = expert_ids.long().numpy()
    if (is_bad := (ids < -1) | (ids >= expert_count)).any():
        raise rankfold.OutOfRangeError(
            f"expert_ids{np.argwhere(is_bad)[0].tolist()} is {ids[is_bad][0]}, which is outside "
            f"[0, {expert_count}) and not -1"
        )
    return ids if ids.ndim == 2 else ids[:, None]


def _check_tensor(name: str, value: object) -> None:
    if not isinstance(value, torch.Tensor):
        raise rankfold.InvalidArgumentError(f"{name} is a {type(value).__name__}, not a tensor")
    if not value.is_cpu or value.layout != torch.strided:
        raise rankfold.InvalidArgumentError(
            f"{name} should be dense and on the CPU, but is {value.layout} on {value.device}"
        )


def _check_matrix(name: str, rows: torch.Tensor) -> None:
    _check_tensor(name, rows)
    if rows.dim() != 2:
        raise rankfold.InvalidArgumentError(
            f"{name} has the shape {list(rows.shape)}, but should be [count, width]"
        )


def _check_outputs(outputs: torch.Tensor, count: int) -> None:
    _check_matrix("outputs", outputs)
    if len(outputs) != count or not outputs.is_floating_point():
        raise rankfold.InvalidArgumentError(
            f"outputs has {len(outputs)} rows of {outputs.dtype}, but should have {count} of floats"
        )


def _check_weights(weights: torch.Tensor, shape: torch.Size) -> None:
    _check_tensor("weights", weights)
    if weights.shape != shape or not weights.is_floating_point():
        raise rankfold.InvalidArgumentError(
            f"weights is {list(weights.shape)} of {weights.dtype}, but should be {list(shape)} of "
            "floats, in the shape of expert_ids"
        )
