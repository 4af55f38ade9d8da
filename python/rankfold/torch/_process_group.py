"""The adapter for torch before 2.14, where Python can only stand in for a whole ProcessGroup."""

import functools
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d

from rankfold.torch._collectives import Collectives
from rankfold.torch._group import Group, seconds
from rankfold.torch._transfers import Transfers

_DEVICE_TYPES = ("cpu", "cuda")
_FIELDS = {"root": "rootRank", "op": "reduceOp", "timeout": "timeout"}


def _overloaded(
    method: Callable[..., Any], options: Any, depths: dict[str, int], *extras: str
) -> Any:
    """Gives a method the short forms that torch's own has, such as broadcast(tensor, root).

    depths says in how many lists each argument lies in the full form. extras may replace opts.
    """

    @functools.wraps(method)
    def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if len(arguments) == len(depths) + 1 and type(arguments[-1]) is options:
            return method(self, *arguments)
        given = dict(zip([*depths, *extras], arguments, strict=False))
        for name, value in keywords.items():
            given[name if name in (*depths, *extras, "opts") else f"{name}s"] = value
        nested = [_nest(given.pop(name), depth) for name, depth in depths.items()]
        opts = given.pop("opts") if "opts" in given else options()
        for name, value in given.items():
            if value is not None:
                setattr(opts, _FIELDS[name], value)
        return method(self, *nested, opts)

    return call


def _nest(value: Any, depth: int) -> Any:
    inner = value
    while depth > 0 and isinstance(inner, list | tuple):
        if not inner:
            return value
        inner, depth = inner[0], depth - 1
    for _ in range(depth):
        value = [value]
    return value


_ONE = {"tensors": 1}
_SINGLE = {"output": 0, "input": 0}
_SINGLES = {"outputs": 0, "inputs": 0}
_GATHERED = {"output_tensors": 2, "input_tensors": 1}
_SCATTERED = {"output_tensors": 1, "input_tensors": 2}


class ProcessGroup(Collectives, Transfers, dist.ProcessGroup):
    supports_splitting = False
    supports_shrinking = False
    supports_coalescing = False

    def __init__(self, group: Group) -> None:
        dist.ProcessGroup.__init__(self, group.rank, group.size)
        super().__init__(group)
        self._name = ""
        self._description = ""

    # torch keeps these in a group's backends, of which this one has none.

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def get_group_store(self) -> dist.Store:
        return self._group.store

    def _has_hooks(self) -> bool:
        return False

    @property
    def _device_types(self) -> list[torch.device]:
        return [torch.device(kind) for kind in _DEVICE_TYPES]

    def _get_backend(self, device: torch.device) -> "ProcessGroup":
        if torch.device(device).type not in _DEVICE_TYPES:
            raise RuntimeError(f"rankfold serves CPU and CUDA tensors, not those on {device}")
        return self

    def monitored_barrier(
        self, timeout: timedelta | None = None, wait_all_ranks: bool = False
    ) -> None:
        self._monitored_barrier(self._group.timeout if timeout is None else seconds(timeout))

    _start_coalescing = Collectives.start_coalescing
    _end_coalescing = Collectives.end_coalescing
    recvAnysource = Transfers.recv_anysource

    allreduce = _overloaded(Collectives.allreduce, c10d.AllreduceOptions, _ONE, "op", "timeout")
    allreduce_coalesced = _overloaded(
        Collectives.allreduce_coalesced, c10d.AllreduceCoalescedOptions, _ONE
    )
    reduce = _overloaded(Collectives.reduce, c10d.ReduceOptions, _ONE, "root", "op", "timeout")
    broadcast = _overloaded(Collectives.broadcast, c10d.BroadcastOptions, _ONE, "root", "timeout")
    allgather = _overloaded(Collectives.allgather, c10d.AllgatherOptions, _GATHERED, "timeout")
    allgather_coalesced = _overloaded(
        Collectives.allgather_coalesced, c10d.AllgatherOptions, {"output_lists": 0, "input_list": 0}
    )
    gather = _overloaded(Collectives.gather, c10d.GatherOptions, _GATHERED, "root", "timeout")
    scatter = _overloaded(Collectives.scatter, c10d.ScatterOptions, _SCATTERED, "root", "timeout")
    reduce_scatter = _overloaded(
        Collectives.reduce_scatter, c10d.ReduceScatterOptions, _SCATTERED, "op", "timeout"
    )
    alltoall = _overloaded(
        Collectives.alltoall, c10d.AllToAllOptions, {"output_tensors": 0, "input_tensors": 0}
    )
    barrier = _overloaded(Collectives.barrier, c10d.BarrierOptions, {}, "timeout")

    # These were renamed in 2.13.

    all_gather_single = _allgather_base = _overloaded(
        Collectives.all_gather_single, c10d.AllgatherOptions, _SINGLE
    )
    all_gather_single_coalesced = allgather_into_tensor_coalesced = _overloaded(
        Collectives.all_gather_single_coalesced, c10d.AllgatherOptions, _SINGLES
    )
    reduce_scatter_single = _reduce_scatter_base = _overloaded(
        Collectives.reduce_scatter_single, c10d.ReduceScatterOptions, _SINGLE
    )
    reduce_scatter_single_coalesced = reduce_scatter_tensor_coalesced = _overloaded(
        Collectives.reduce_scatter_single_coalesced, c10d.ReduceScatterOptions, _SINGLES
    )
    all_to_all_single = alltoall_base = _overloaded(
        Collectives.all_to_all_single,
        c10d.AllToAllOptions,
        {**_SINGLE, "output_split_sizes": 0, "input_split_sizes": 0},
        "timeout",
    )


def allow_monitored_barrier() -> None:
    """This torch's monitored_barrier refuses every backend that is not called "gloo"."""
    original = dist.monitored_barrier

    @functools.wraps(original)
    def monitored_barrier(
        group: Any = None, timeout: timedelta | float | None = None, wait_all_ranks: bool = False
    ) -> None:
        chosen = dist.group.WORLD if group is None else group
        if not isinstance(chosen, ProcessGroup):
            original(group, timeout, wait_all_ranks)
        elif isinstance(timeout, int | float):
            chosen.monitored_barrier(timedelta(seconds=timeout))
        else:
            chosen.monitored_barrier(timeout)

    dist.monitored_barrier = dist.distributed_c10d.monitored_barrier = monitored_barrier
