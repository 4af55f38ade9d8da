"""Makes the backend known to torch, and finds it again in a group."""

import os
from typing import Any

import torch
import torch.distributed as dist

import rankfold
from rankfold.torch._collectives import Collectives
from rankfold.torch._group import NAME, Group
from rankfold.torch._untraced import hide_from_dynamo
from rankfold.torch._work import Batch, Transfer

if torch.__version__ >= (2, 14):
    from rankfold.torch._backend import Backend as _Adapter
else:
    from rankfold.torch._process_group import ProcessGroup as _Adapter
    from rankfold.torch._process_group import allow_monitored_barrier

    allow_monitored_barrier()

if (2, 14) <= torch.__version__ < (2, 16):
    from rankfold.torch._held_work import reach_through_holders

    reach_through_holders()

hide_from_dynamo(_Adapter, Transfer, Batch)


def register() -> None:
    """Also the entry point through which torch finds the backend."""
    dist.Backend.register_backend(NAME, _create, extended_api=True, devices=["cpu", "cuda"])


def communicator(group: "dist.ProcessGroup | None" = None) -> rankfold.Communicator:
    """The communicator that runs a group's collectives; by default, the default group's.

    It belongs to the group. Calls on it take their place in the order of the group's collectives.
    """
    if group is None:
        group = dist.group.WORLD
        if group is None:
            raise ValueError(f'there is no default group: call init_process_group("{NAME}") first')
    if group == dist.GroupMember.NON_GROUP_MEMBER:
        raise ValueError("this rank is not a member of the group")
    for device in group._device_types:
        backend = group._get_backend(device)
        backend = getattr(backend, "wrapped_pg", backend)  # Under TORCH_DISTRIBUTED_DEBUG=DETAIL.
        if isinstance(backend, Collectives):
            return backend._group.comm
    raise ValueError(
        f'the group\'s backend is not "{NAME}": it was made with "{dist.get_backend(group)}"'
    )


def _create(options: Any, _pg_options: object) -> Collectives:
    _record_flights_only_on_request()
    world_ranks = options.global_ranks_in_group or range(options.group_size)
    return _Adapter(Group(options.store, options.group_rank, world_ranks, options.timeout))


def _record_flights_only_on_request() -> None:
    """torch's flight recorder takes a traceback at every call, which adds half to a small one."""
    unrecorded = getattr(dist.distributed_c10d, "_FR_SELF_RECORDING_BACKENDS", None)
    if not isinstance(unrecorded, set):
        return
    if os.environ.get("TORCH_FR_BUFFER_SIZE") or os.environ.get("TORCH_NCCL_TRACE_BUFFER_SIZE"):
        unrecorded.discard(NAME)
    else:
        unrecorded.add(NAME)
