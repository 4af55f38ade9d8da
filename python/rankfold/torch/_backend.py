"""The adapter for torch 2.14 and later, whose groups hold one Backend for each kind of device."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d

import rankfold
from rankfold.torch._collectives import Collectives
from rankfold.torch._group import NAME, Group
from rankfold.torch._transfers import Transfers

# The debugging wrapper of an older torch does not keep the Python half of a backend alive.
_wrapped: list["Backend"] = []


class Backend(Collectives, Transfers, c10d.Backend):
    # torch 2.14 recurses without end on any of these that is left out.
    supports_splitting = True
    supports_shrinking = True
    supports_coalescing = False  # So batch_isend_irecv gives a Work for each part, as on Gloo.
    supports_reconfigure = False
    supports_window = False
    supports_abort_hooks = False
    supports_time_estimate = False
    _supports_time_estimate = False

    def __init__(self, group: Group) -> None:
        c10d.Backend.__init__(self, group.rank, group.size)
        super().__init__(group)
        if torch.__version__ < (2, 16) and dist.get_debug_level() == dist.DebugLevel.DETAIL:
            _wrapped.append(self)

    @property
    def options(self) -> Any:
        options = c10d.Backend.Options(NAME, timedelta(seconds=self._group.timeout))
        options.global_ranks_in_group = self._group.world_ranks
        return options

    def get_error(self) -> Any:
        error = self._group.error
        if error is None:
            return c10d.ErrorType.SUCCESS
        timed_out = isinstance(error, rankfold.TimeoutError)
        return c10d.ErrorType.TIMEOUT if timed_out else c10d.ErrorType.COMM_ERROR

    def monitored_barrier(self, opts: Any, wait_all_ranks: bool = False) -> None:
        self._monitored_barrier(self._timeout(opts))

    def split(self, store: dist.Store, ranks: list[int], opts: Any) -> "Backend | None":
        return self._of(ranks, store, opts._timeout) if self._group.rank in ranks else None

    def merge(self, store: dist.Store, opts: Any, rank: int, size: int) -> "Backend":
        return Backend(Group(store, rank, range(size), opts._timeout))

    def perform_nocolor_split(self, device: torch.device) -> None:
        """A new group needs nothing from the ranks outside it."""

    def shrink(
        self, ranks_to_exclude: list[int], shrink_flags: int = 0, opts_override: Any = None
    ) -> "Backend":
        """The rest meet in the store: a communicator's shrink would cut short their last calls."""
        group = self._group
        error = group.error
        if isinstance(error, rankfold.PeerLostError) and set(error.ranks) - set(ranks_to_exclude):
            raise group.translate(error)
        if shrink_flags & dist.distributed_c10d.SHRINK_ABORT:
            group.abort()
        ranks = [rank for rank in range(group.size) if rank not in ranks_to_exclude]
        timeout = (opts_override or self.options)._timeout
        return self._of(ranks, dist.PrefixStore("shrunk", group.store), timeout)

    def _of(self, ranks: Sequence[int], store: dist.Store, timeout: timedelta) -> "Backend":
        world_ranks = [self._group.world_ranks[rank] for rank in ranks]
        return Backend(Group(store, ranks.index(self._group.rank), world_ranks, timeout))

    def _blocked(self, outputs: Sequence[torch.Tensor]) -> None:
        """No Work, as with NCCL. One would add a third to the time of a small call."""
