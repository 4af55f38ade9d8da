"""Calls on a backend of two ranks, for tensors that `make` puts on some device."""

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as c10d


def cases(rank, make):
    """Gives the name of a method, its arguments and its options. It writes into the first."""

    def x(rows=4):
        return make(torch.arange(2.0 * rows, dtype=torch.bfloat16).view(rows, 2) + 10 * rank)

    def xs(*rows):
        return [x(each) for each in rows]

    yield "allreduce", [xs(4)], c10d.AllreduceOptions()
    yield "allreduce", [[x().T]], c10d.AllreduceOptions()
    yield "allreduce_coalesced", [[x(), x()[::2], x(0)]], c10d.AllreduceCoalescedOptions()
    yield "reduce", [xs(4)], c10d.ReduceOptions()
    yield "broadcast", [[x()[:, 1]]], c10d.BroadcastOptions()
    yield "allgather", [[xs(4, 4)], xs(4)], c10d.AllgatherOptions()
    yield "allgather", [[xs(1, 2)], xs(1 + rank)], c10d.AllgatherOptions()
    yield "all_gather_single", [x(8), x()], c10d.AllgatherOptions()
    yield "gather", [[] if rank else [xs(4, 4)], xs(4)], c10d.GatherOptions()
    yield "scatter", [xs(4), [] if rank else [xs(4, 4)]], c10d.ScatterOptions()
    yield "reduce_scatter", [xs(3), [xs(3, 3)]], c10d.ReduceScatterOptions()
    yield "reduce_scatter", [xs(1 + rank), [xs(1, 2)]], c10d.ReduceScatterOptions()
    yield "reduce_scatter_single", [x(2), x()], c10d.ReduceScatterOptions()
    yield "alltoall", [xs(2, 2), xs(2, 2)], c10d.AllToAllOptions()
    yield "all_to_all_single", [x(), x(), [], []], c10d.AllToAllOptions()
    got = 1 + 2 * rank
    yield "all_to_all_single", [x(2 * got), x(), [got, got], [1, 3]], c10d.AllToAllOptions()


def backend():
    return dist.group.WORLD._get_backend(torch.device("cuda"))


def results(rank, make, async_op):
    found = []
    for name, arguments, options in cases(rank, make):
        options.asyncOp = async_op
        work = getattr(backend(), name)(*arguments, options)
        if async_op:
            work.wait()
        found.append((name, _values(arguments[0])))
    return found


def _values(nested):
    return [_values(each) for each in nested] if isinstance(nested, list) else nested.tolist()
