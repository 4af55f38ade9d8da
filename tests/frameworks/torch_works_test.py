"""Works, their futures, and threads."""

import gc
import threading
import time
import weakref
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from ranks import Signals, on_ranks
from torch.distributed import _functional_collectives as functional

from rankfold.torch._work import Work


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


@on_ranks(2)
def test_a_call_goes_on_without_its_caller(rank):
    signals = Signals()
    x = torch.ones(2_000_000)
    if rank == 0:
        work = dist.all_reduce(x, async_op=True)
        assert not work.is_completed()
        signals.give("started")
        signals.wait("ended at rank 1")
        eventually(work.is_completed)
    else:
        signals.wait("started")
        dist.all_reduce(x)
        signals.give("ended at rank 1")
    assert (x == 2).all()


@on_ranks(2)
def test_a_future_is_settled_although_its_work_and_tensor_were_dropped(rank):
    signals = Signals()
    if rank == 1:
        signals.wait("started")
    future = dist.all_reduce(torch.ones(3), async_op=True).get_future()
    doubled = future.then(lambda done: 2 * done.value()[0])
    gc.collect()
    assert rank == 1 or not future.done()
    signals.give("started")
    eventually(doubled.done)
    assert doubled.value().tolist() == [4, 4, 4]


@on_ranks(2)
def test_a_future_is_done_once_wait_has_returned(rank):
    for _ in range(300):
        work = dist.all_reduce(torch.ones(1), async_op=True)
        future = work.get_future()
        work.wait()
        assert future.value()[0].item() == 2


@on_ranks(2)
def test_a_wait_that_times_out_leaves_the_call_going(rank):
    signals = Signals()
    x, received = torch.ones(2), torch.zeros(2)
    if rank == 0:
        works = [dist.all_reduce(x, async_op=True), dist.irecv(received)]
        for work in works:
            with pytest.raises(dist.DistBackendError, match=r"timed out after 0\.02 s"):
                work.wait(timedelta(seconds=0.02))
        signals.give("timed out")
        assert all(work.wait(timedelta(seconds=20)) for work in works)
        assert received.tolist() == [2, 2]
    else:
        signals.wait("timed out")
        dist.all_reduce(x)
        dist.send(x, 0)


@on_ranks(2)
def test_a_callback_may_wait_for_another_future(rank):
    def again(future):
        x = dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]
        sparse = dist.all_reduce(x.to_sparse(), async_op=True).get_future().wait()[0]
        return [sparse.to_dense()]

    signals = Signals()
    for late in range(2):
        for first in (torch.ones(2), torch.ones(2).to_sparse()):
            name = f"{late} {first.layout}"
            if rank == late:
                signals.wait(name)
            future = dist.all_reduce(first, async_op=True).get_future().then(again).then(again)
            signals.give(name)
            assert future.wait()[0].tolist() == [32, 32]


@on_ranks(2)
def test_nothing_is_kept_once_a_call_has_ended(rank):
    def use(x):
        dist.all_reduce(x)
        dist.all_reduce(x, async_op=True).wait()
        dist.all_reduce(x, async_op=True).get_future().then(lambda done: done.value()).wait()
        dist.all_reduce(x.to_sparse(), async_op=True).get_future().wait()
        functional.wait_tensor(functional.all_reduce(x, "sum", dist.group.WORLD))
        works = [dist.irecv(x[:2]), dist.isend(x[2:], 1 - rank)]
        torch.futures.wait_all([work.get_future() for work in works])

    x = torch.ones(4)
    tensor = weakref.ref(x)
    gc.collect()
    gc.disable()  # Tensors can be large, so they must not wait for the collector.
    use(x)
    del x
    eventually(lambda: tensor() is None)
    eventually(
        lambda: not any(type(thing) in (Work, *Work.__subclasses__()) for thing in gc.get_objects())
    )


@pytest.mark.skipif(torch.__version__ < (2, 16), reason="this torch does not pass the call on")
@on_ranks(2)
def test_the_future_of_the_status(rank):
    assert dist.barrier(async_op=True).get_future_result().wait() == 0
    assert dist.all_reduce(torch.ones(1 + rank), async_op=True).get_future_result().wait() == 2


@on_ranks(2)
def test_threads_share_a_group(rank):
    """The collectives are all alike, since threads put them in no fixed order."""
    totals = {}

    def reduce(name):
        totals[name] = 0
        for step in range(200):
            x = torch.ones(1)
            work = dist.all_reduce(x, async_op=step % 2 == 0)
            if work is not None:
                work.get_future().wait()
            totals[name] += x.item()

    def exchange(tag):
        totals[tag] = 0
        for step in range(100):
            received = torch.empty(1)
            work = dist.isend(torch.ones(1) * tag, 1 - rank, tag=tag)
            dist.recv(received, None if step % 10 == 0 else 1 - rank, tag=tag)
            work.wait()
            totals[tag] += received.item()

    jobs = [(reduce, "a"), (reduce, "b"), (exchange, 1), (exchange, 2)]
    threads = [threading.Thread(target=job, args=(name,)) for job, name in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {"a": 400, "b": 400, 1: 100, 2: 200}
