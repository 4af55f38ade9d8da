"""Sends and receives."""

import threading
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from ranks import Signals, on_ranks

# Above the size at which a send waits for its receive.
LARGE = 200_000

# The tests with this parameter state what Gloo does too.
on_both = pytest.mark.parametrize("backend", ["rankfold", "gloo"])


def full(value, count=2):
    return torch.full((count,), float(value))


@on_both
@on_ranks(2)
def test_tags_match_in_order(rank, backend):
    group = dist.new_group(backend=backend)
    messages = [(7, 1, 2), (0, 2, LARGE), (7, 3, LARGE), (2**31 - 1, 4, 2)]
    if rank == 0:
        for work in [dist.isend(full(value, n), 1, group, tag) for tag, value, n in messages]:
            work.wait()
    else:
        for tag, value, n in [messages[i] for i in (3, 0, 2, 1)]:
            out = torch.empty(n)
            assert dist.recv(out, 0, group, tag) == 0
            assert out.equal(full(value, n)) and out._version == 0


@on_ranks(3)
def test_a_batch_in_any_order_with_strided_tensors(rank):
    before, after = (rank - 1) % 3, (rank + 1) % 3
    whole = torch.full((LARGE, 2), -1.0)
    works = dist.batch_isend_irecv(
        [
            dist.P2POp(dist.isend, full(rank, 2 * LARGE)[::2], after),
            dist.P2POp(dist.irecv, whole[:, 1], before),
        ]
    )
    assert [work.wait() for work in works] == [True, True]
    assert whole.equal(torch.tensor([-1.0, before]).expand(LARGE, 2))


@on_ranks(2)
def test_objects(rank):
    objects = [{"a": 1}, "x" * 4 * LARGE]
    if rank == 0:
        dist.send_object_list(objects, 1)
    else:
        got = [None, None]
        assert dist.recv_object_list(got, 0) == 0
        assert got == objects


@on_both
@on_ranks(4)
def test_a_receive_from_any_rank_gives_its_source(rank, backend):
    group = dist.new_group([1, 2, 3], backend=backend)
    for count in (2, LARGE):
        if rank == 2:
            out, sources = torch.empty(count), []
            for _ in range(6):
                sources.append(dist.recv(out, group=group, tag=count))
                assert out.equal(full(10 * sources[-1] + sources.count(sources[-1]), count))
            assert sorted(sources) == [1, 1, 1, 3, 3, 3]
        elif rank != 0:
            for number in (1, 2, 3):
                dist.send(full(10 * rank + number, count), 2, group, tag=count)


@on_ranks(2)
def test_receives_from_any_rank_keep_their_place(rank):
    signals = Signals()
    if rank == 0:
        signals.wait("posted")
        dist.send(full(9), 1, tag=1)
        signals.wait("other tag came")
        for number in range(5):
            dist.send(full(number), 1)
    else:
        outs = [torch.empty(2) for _ in range(5)]
        works = [dist.irecv(x, src) for x, src in zip(outs, [0, None, 0, None, 0], strict=True)]
        signals.give("posted")
        dist.recv(torch.empty(2), 0, tag=1)
        assert not any(work.is_completed() for work in works)
        signals.give("other tag came")
        works[3].get_future().wait()
        for work in reversed(works):
            work.wait()
        assert [out[0].item() for out in outs] == [0, 1, 2, 3, 4]
        assert [work._source_rank() for work in works] == [0] * 5


@on_ranks(2)
def test_a_receive_from_any_rank_goes_on_during_a_blocking_collective(rank):
    out = torch.empty(LARGE)
    if rank == 0:
        work = dist.irecv(out)
        dist.barrier()
        work.wait()
        assert out.equal(full(1, LARGE))
    else:
        time.sleep(0.05)
        dist.send(full(1, LARGE), 0)
        dist.barrier()


@on_ranks(2)
def test_a_thread_sends_while_another_is_in_a_blocking_collective(rank):
    x = full(1)
    if rank == 0:
        sender = threading.Timer(0.05, dist.send, (full(5), 1))
        sender.start()
        dist.all_reduce(x)
        sender.join()
    else:
        dist.recv(x, 0)
        dist.all_reduce(x)
    assert x.equal(full(6))


@on_both
@on_ranks(2)
def test_a_receive_has_no_timeout_until_it_is_waited_for(rank, backend):
    group = dist.new_group(backend=backend)
    group.set_timeout(timedelta(seconds=0.5))
    x = full(rank)
    work = dist.irecv(x, 1, group) if rank == 0 else None
    time.sleep(0.6)
    dist.barrier()
    if rank == 0:
        work.wait()
    else:
        group.set_timeout(timedelta(seconds=20))
        dist.send(x, 0, group)
    assert x.equal(full(1))


@pytest.mark.parametrize("source", [1, None])
@pytest.mark.parametrize("by_future", [False, True])
@on_ranks(2)
def test_a_receive_that_times_out_ends_the_group(rank, source, by_future):
    if rank == 0:
        dist.group.WORLD.set_timeout(timedelta(seconds=0.1))
        work = dist.irecv(torch.empty(2), source, tag=3)
        name = "any rank" if source is None else "rank 1"
        with pytest.raises(RuntimeError, match=f"from {name} with tag 3 .* timed out"):
            (work.get_future() if by_future else work).wait()
    else:
        with pytest.raises(dist.DistBackendError, match=r"rank 0 .*abort"):
            dist.barrier()


@on_ranks(2)
def test_a_send_and_a_receive_that_disagree(rank):
    if rank == 0:
        dist.isend(full(1, 2), 1)
    with pytest.raises(dist.DistBackendError, match=r"count=2|count=3|abort"):
        if rank == 1:
            dist.recv(torch.empty(3), 0)
        else:
            dist.barrier()


@on_ranks(2)
def test_bad_arguments_leave_the_group_usable(rank):
    group = dist.group.WORLD
    with pytest.raises(ValueError, match="no rank 2"):
        group.send([full(1)], 2, 0)
    with pytest.raises(ValueError, match="tag"):
        dist.irecv(full(1), tag=-1)
    with pytest.raises(ValueError, match="one tensor, not 2"):
        group.recv([full(1), full(1)], 1 - rank, 0)
    out = torch.empty(2)
    for work in [dist.isend(full(rank), 1 - rank), dist.irecv(out, 1 - rank)]:
        work.wait()
    assert out.equal(full(1 - rank))


@on_ranks(3)
def test_a_receive_from_any_rank_fails_once_all_others_have_left(rank):
    if rank == 1:
        dist.send(full(1), 0)
    if rank == 0:
        assert dist.recv(full(0)) == 1
        with pytest.raises(dist.DistBackendError, match="all other ranks have gone") as caught:
            dist.recv(full(0))
        assert caught.value.ranks == (1, 2)


@on_ranks(2)
def test_a_callback_may_take_the_future_of_a_receive_before_it_sends(rank):
    def swap(_):
        received = dist.irecv(full(-1), 1 - rank).get_future()
        dist.send(full(rank), 1 - rank)
        return received.wait()[0]

    signals = Signals()
    if rank == 1:
        signals.wait("attached")
    future = dist.barrier(async_op=True).get_future().then(swap)
    signals.give("attached")
    assert future.wait().equal(full(1 - rank))
