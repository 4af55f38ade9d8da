"""An embedding table whose rows are split across ranks."""

import math
from collections.abc import Iterable
from typing import Any, TypeVar, get_args

import torch
import torch.distributed as dist
from torch import nn
from torch.autograd.function import once_differentiable
from torch.nn.parallel import DistributedDataParallel

import rankfold
from rankfold.torch import _saved_shards
from rankfold.torch._layers import agree, layer_communicator, never_compiled
from rankfold.torch._shards import DROPPED, Sharding, Shards, as_slice

_Model = TypeVar("_Model", bound=nn.Module)
_Self = TypeVar("_Self", bound="ShardedEmbedding")

_DTYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)


class ShardedEmbedding(nn.Module):
    """As nn.Embedding, but `weight` holds only this rank's rows, `local_rows`.

    Construction, forward and backward are collective: all ranks make them in the same order, if
    need be with no indices. The gradient is that of one process on all ranks' batches in rank
    order. With `average` it is divided by the number of ranks, as DDP's gradients are. With
    `fused_lr`, backward takes a step of plain SGD at that rate, and leaves no gradient.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        group: "dist.ProcessGroup | rankfold.Communicator | None" = None,
        sharding: Sharding = "blocks",
        average: bool = False,
        sparse: bool = False,
        fused_lr: float | None = None,
        dtype: torch.dtype | None = None,
        _whole: torch.Tensor | None = None,
        _freeze: bool = False,
    ) -> None:
        super().__init__()
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.padding_idx = padding_idx
        self.average = average
        self.sparse = sparse
        self.fused_lr = fused_lr
        dtype = dtype or torch.get_default_dtype()

        comm = layer_communicator(group)
        terms: str | rankfold.Error
        if (fault := self._fault(sharding, dtype, _whole)) is not None:
            terms = rankfold.InvalidArgumentError(fault)
        else:
            self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings
            maker = "ShardedEmbedding" if _whole is None else "from_pretrained"
            frozen = ", freeze=True" if _freeze else ""
            terms = f"{maker}({self._describe(sharding)}, dtype={dtype}{frozen})"
        self._world_ranks = set(agree(comm, terms, dist.get_rank() if dist.is_initialized() else 0))
        self._shards = Shards(comm, num_embeddings, sharding)

        shard = torch.empty(len(self.local_rows), embedding_dim, dtype=dtype, device="cpu")
        self.weight = nn.Parameter(shard, requires_grad=not _freeze)
        if _whole is None:
            self.reset_parameters()
        else:
            shard.copy_(_whole.detach()[as_slice(self.local_rows)])

    @classmethod
    def from_pretrained(
        cls: type[_Self],
        embeddings: torch.Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        **options: Any,
    ) -> _Self:
        """Copies this rank's rows from the whole table, and reads no others."""
        rows, width = embeddings.shape if embeddings.dim() == 2 else (0, 0)
        options.setdefault("dtype", embeddings.dtype)
        return cls(rows, width, padding_idx, _whole=embeddings, _freeze=freeze, **options)

    @property
    def local_rows(self) -> range:
        """Row i of `weight` is row `local_rows[i]` of the whole table."""
        return self._shards.own

    @property
    def sharding(self) -> Sharding:
        return self._shards.sharding

    def reset_parameters(self) -> None:
        """Collective. Draws from N(0, 1) by rank 0's seed: the same table for any split."""
        with torch.no_grad():
            self._shards.fill_normal(self.weight)
            if self.padding_idx is not None and self.padding_idx in self.local_rows:
                self.weight[self.local_rows.index(self.padding_idx)] = 0
        torch.autograd.graph.increment_version(self.weight)

    def full_weight(self) -> torch.Tensor:
        """Collective. A copy of the whole table, on every rank."""
        return self._shards.join(self.weight.detach())

    @never_compiled
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        self._check_ddp()
        rows: torch.Tensor = _LookUp.apply(self.weight, input, self)
        return rows

    def extra_repr(self) -> str:
        return f"{self._describe(self.sharding)}, local_rows={self.local_rows}"

    def __getattr__(self, name: str) -> Any:
        # torch.distributed.checkpoint.state_dict takes a state's keys for attributes.
        return super().__getattr__("weight" if _saved_shards.is_key(name) else name)

    def _describe(self, sharding: Sharding) -> str:
        parts = [f"{self.num_embeddings}, {self.embedding_dim}, sharding={sharding!r}"]
        for name in ("padding_idx", "average", "sparse", "fused_lr"):
            value = getattr(self, name)
            if value is not None and value is not False:
                parts.append(f"{name}={value}")
        return ", ".join(parts)

    def _fault(self, sharding: str, dtype: torch.dtype, whole: torch.Tensor | None) -> str | None:
        rows, padding, rate = self.num_embeddings, self.padding_idx, self.fused_lr
        if whole is not None and whole.dim() != 2:
            return f"embeddings has the shape {list(whole.shape)}, but should be a matrix"
        for name, size in (("num_embeddings", rows), ("embedding_dim", self.embedding_dim)):
            if not hasattr(size, "__index__") or size < 0:
                return f"{name} is {size!r}, but should be a whole number, 0 or more"
        if padding is not None and not (hasattr(padding, "__index__") and -rows <= padding < rows):
            return f"padding_idx is {padding!r}, which is outside [{-rows}, {rows})"
        if sharding not in get_args(Sharding):
            return f"sharding is {sharding!r}, but should be 'blocks' or 'cyclic'"
        if dtype not in _DTYPES:
            return f"dtype is {dtype}, but should be one of {', '.join(map(str, _DTYPES))}"
        if rate is not None and not (hasattr(rate, "__float__") and 0 <= rate < math.inf):
            return f"fused_lr is {rate!r}, but should be a finite number, 0 or more"
        if rate is not None and self.sparse:
            return "fused_lr leaves no gradient, so it cannot go with sparse=True"
        return None

    def _check_ddp(self) -> None:
        """DDP may hold the shard only if its ranks are replicas of that shard."""
        ddp = DistributedDataParallel._get_active_ddp_module()
        if ddp is None or not any(held is self.weight for held in ddp._module_parameters):
            return
        if len(self._world_ranks.intersection(dist.get_process_group_ranks(ddp.process_group))) > 1:
            raise RuntimeError(
                "DistributedDataParallel takes the shards of a ShardedEmbedding for replicas, and "
                "may have overwritten them with rank 0's: call rankfold.torch.exclude_from_ddp("
                "model) before wrapping the model"
            )

    def _backward(self, indices: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor | None:
        shards = self._shards
        indices = indices.reshape(-1)
        gradient = gradient.reshape(len(indices), self.embedding_dim)
        if self.padding_idx is not None:
            indices = indices.long()
            indices = indices.masked_fill(indices == self.padding_idx, DROPPED)
        ranks = shards.comm.size if self.average else 1

        if self.fused_lr is not None:
            shards.add(self.weight, indices, gradient * (-self.fused_lr / ranks))
            torch.autograd.graph.increment_version(self.weight)
            return None
        if ranks > 1:
            gradient = gradient / ranks
        if self.sparse:
            return shards.as_sparse(indices.long(), gradient)
        total = torch.zeros_like(self.weight)
        shards.add(total, indices, gradient)
        return total

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        key = _saved_shards.key_of(self.local_rows, self.num_embeddings)
        destination[prefix + key] = destination.pop(prefix + "weight")

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *rest: Any) -> None:
        names = [key[len(prefix) :] for key in state_dict if key.startswith(prefix)]
        saved = {
            name: state_dict.pop(prefix + name) for name in names if _saved_shards.is_key(name)
        }
        if saved:
            try:
                state_dict[prefix + "weight"] = _saved_shards.assemble(
                    saved, self.local_rows, self.num_embeddings, self.embedding_dim
                )
            except ValueError as error:
                errors = rest[-1]  # These count even without strict.
                errors.append(f"{prefix}weight: {error}")
                return
        super()._load_from_state_dict(state_dict, prefix, *rest)


class _LookUp(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, weight: torch.Tensor, indices: torch.Tensor, embedding: ShardedEmbedding
    ) -> torch.Tensor:
        rows = embedding._shards.look_up(weight, indices)
        ctx.embedding = embedding
        ctx.save_for_backward(torch.as_tensor(indices, device="cpu"))
        return rows

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, None, None]:
        return ctx.embedding._backward(*ctx.saved_tensors, gradient), None, None


def exclude_from_ddp(model: _Model, also: Iterable[nn.Module] = ()) -> _Model:
    """Keeps DistributedDataParallel off every ShardedEmbedding in `model`, which it returns.

    `also` names more modules that differ from rank to rank, such as experts.
    """
    if isinstance(model, DistributedDataParallel):
        raise ValueError("the model is wrapped already: call exclude_from_ddp before that")
    modules = [*also, *(each for each in model.modules() if isinstance(each, ShardedEmbedding))]
    local = {tensor for each in modules for tensor in (*each.parameters(), *each.buffers())}
    names = set(getattr(model, "_ddp_params_and_buffers_to_ignore", ()))
    for named in (model.named_parameters, model.named_buffers):
        names.update(name for name, tensor in named(remove_duplicate=False) if tensor in local)
    # In one place, DDP spells the model's own parameters with a dot in front.
    names.update([f".{name}" for name in names if "." not in name])
    DistributedDataParallel._set_params_and_buffers_to_ignore_for_model(model, sorted(names))
    return model
