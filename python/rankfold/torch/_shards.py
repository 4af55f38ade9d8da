"""Which rank has which rows of an embedding, and the collectives on its shards."""

import math
from typing import Any, Literal, NoReturn

import numpy as np
import torch

import rankfold
from rankfold.torch._layers import even_bounds

Sharding = Literal["blocks", "cyclic"]

DROPPED = -1  # The index of an update that is to be left out.

_MOST_INDEX_DIMENSIONS = 7
_ELEMENTS_PER_SEED = 1 << 18


def as_slice(rows: range) -> slice:
    return slice(rows.start, rows.stop, rows.step)


class Shards:
    """Holds no rows itself, so the copies of a module share it."""

    def __init__(self, comm: rankfold.Communicator, rows: int, sharding: Sharding) -> None:
        self.comm = comm
        self.rows = rows
        self.sharding = sharding
        self._bounds = even_bounds(rows, comm.size)
        self.own = self.rows_of(comm.rank)
        self._table = rankfold.ShardedTable[Any](comm, np.empty((len(self.own), 0)), sharding)

    def __deepcopy__(self, memo: object) -> "Shards":
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a ShardedEmbedding belongs to its ranks: save its state_dict() instead")

    def rows_of(self, rank: int) -> range:
        if self.sharding == "cyclic":
            return range(min(rank, self.rows), self.rows, self.comm.size)
        return range(self._bounds[rank], self._bounds[rank + 1])

    def look_up(self, shard: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
        if isinstance(indices, torch.Tensor) and indices.dim() > _MOST_INDEX_DIMENSIONS:
            return self.look_up(shard, indices.flatten()).unflatten(0, indices.shape).clone()
        rows: torch.Tensor = self._table.gather(indices, shard=shard, negative_indices=False)
        return rows

    def add(self, shard: torch.Tensor, indices: torch.Tensor, updates: torch.Tensor) -> None:
        self._table.scatter_rows(
            indices, updates, "add", shard=shard, out_of_range="skip", negative_indices=False
        )

    def as_sparse(self, indices: torch.Tensor, updates: torch.Tensor) -> torch.Tensor:
        """All ranks' updates of this shard, in rank order, with repeated rows left as they are."""
        comm = self.comm
        ids = indices.numpy()
        positions = np.flatnonzero(ids != DROPPED)
        owners, local_rows = self._locate(ids[positions].astype(np.int64))
        # NumPy sorts narrow integers by radix.
        order = np.argsort(owners.astype(np.min_scalar_type(comm.size)), kind="stable")
        sent = np.bincount(owners, minlength=comm.size)
        counts: dict[str, Any] = {
            "send_counts": sent.tolist(),
            "recv_counts": comm.all_to_all(sent).tolist(),
        }
        rows = comm.all_to_all(torch.from_numpy(local_rows[order]), **counts)
        packed = rankfold.gather(updates, positions[order], threads=torch.get_num_threads())
        values = comm.all_to_all(packed, **counts)
        shape = (len(self.own), updates.shape[1])
        return torch.sparse_coo_tensor(
            rows.unsqueeze(0), values, shape, device="cpu", check_invariants=False
        )

    def join(self, shard: torch.Tensor) -> torch.Tensor:
        whole = shard.new_empty(self.rows, shard.shape[1])
        parts = [whole[as_slice(self.rows_of(rank))] for rank in range(self.comm.size)]
        self.comm.all_gather(shard, out=parts)
        return whole

    def fill_normal(self, shard: torch.Tensor) -> None:
        """Ranks draw runs of rows in turn, each from a seed of its own, so no split shows."""
        comm, width = self.comm, shard.shape[1]
        seed = int(comm.broadcast(torch.randint(1 << 62, (), device="cpu")))
        run_rows = math.ceil(_ELEMENTS_PER_SEED / max(width, 1))
        generator = torch.Generator("cpu")
        for turn in range(math.ceil(self.rows / (run_rows * comm.size))):
            run = turn * comm.size + comm.rank
            rows = np.arange(run * run_rows, min((run + 1) * run_rows, self.rows))
            values = torch.empty(len(rows), width, dtype=torch.float32, device="cpu")
            values.normal_(generator=generator.manual_seed(seed + run))
            self._table.scatter_rows(rows, values.to(shard.dtype), shard=shard)

    def _locate(self, ids: Any) -> tuple[Any, Any]:
        """The rank that has each row, and the row's number in that rank's shard."""
        if self.sharding == "cyclic":
            return ids % self.comm.size, ids // self.comm.size
        bounds = np.array(self._bounds)
        owners = np.searchsorted(bounds[1:], ids, side="right")
        return owners, ids - bounds[owners]
