"""Calls that go on in the background, and their callbacks."""

import queue
import threading
import time
import weakref

import numpy as np
import pytest
from ranks import TIME_LIMIT, on_ranks, on_threads, wait_until

import rankfold


@pytest.fixture
def pair():
    """Two ranks for one thread to drive."""
    key = rankfold.unique_id()
    comms = on_threads(
        2, lambda rank: rankfold.Communicator.from_id(key, rank, 2, timeout=TIME_LIMIT)
    )
    yield comms
    for comm in comms:
        comm.close()


def test_a_timed_wait_leaves_the_call_running(pair):
    request = pair[0].all_reduce(np.ones(3), async_op=True)
    assert not request.done()
    with pytest.raises(TimeoutError, match="it goes on"):
        request.wait(0.01)
    pair[1].all_reduce(np.ones(3))
    result = request.wait(TIME_LIMIT)
    assert result.tolist() == [2, 2, 2]
    assert request.done()
    assert request.wait() is result


def test_callbacks_run_in_order_and_may_wait_for_calls(pair):
    seen = queue.Queue()

    def follow_up(request):
        seen.put((rankfold.in_callback(), pair[0].all_reduce(request.wait(), async_op=True).wait()))

    first = pair[0].all_reduce(1, async_op=True)
    first.add_done_callback(follow_up)
    first.add_done_callback(lambda _: seen.put("second"))
    del first
    pair[1].all_reduce(pair[1].all_reduce(1))
    assert [seen.get(timeout=TIME_LIMIT) for _ in range(2)] == [(True, 4), "second"]


def test_a_callback_on_an_ended_request_runs_at_once(alone):
    seen = []
    request = alone.barrier(async_op=True)
    request.add_done_callback(lambda ended: seen.append((ended, rankfold.in_callback())))
    assert seen == [(request, False)]


def test_a_callback_that_raises_is_reported_and_stops_no_other(pair, monkeypatch):
    seen = queue.Queue()
    monkeypatch.setattr(threading, "excepthook", lambda arguments: seen.put(arguments.exc_type))
    request = pair[0].barrier(async_op=True)
    request.add_done_callback(lambda _: 1 / 0)
    request.add_done_callback(lambda _: seen.put("next"))
    pair[1].barrier()
    assert [seen.get(timeout=TIME_LIMIT) for _ in range(2)] == [ZeroDivisionError, "next"]


def test_a_dropped_request_keeps_its_arrays_until_it_has_ended(pair):
    x, base = np.ones(100_000), np.zeros(200_000)
    is_alive = weakref.ref(x)
    pair[0].all_reduce(x, out=base[::2], async_op=True)
    del x
    assert is_alive() is not None
    pair[1].all_reduce(np.ones(100_000))
    wait_until(lambda: base.sum() == 200_000)

    def is_released():
        pair[0].send_recv(None, None, None, None)
        return is_alive() is None

    wait_until(is_released)


@pytest.mark.parametrize(
    "views", [(np.s_[::2], np.s_[::2]), (np.s_[::2], np.s_[:1]), (np.s_[:1], np.s_[::2])]
)
def test_a_collective_sees_the_output_of_an_earlier_one_through_any_view(views):
    is_under_way = threading.Event()

    def body(comm):
        base = np.ones(4)
        first, second = (base[view] for view in views)
        if comm.rank == 1:
            assert is_under_way.wait(TIME_LIMIT)
            time.sleep(0.02)
        comm.all_reduce(first, out=first, async_op=True)
        is_under_way.set()
        return comm.all_reduce(second)[0]

    assert on_ranks(2, body) == [4, 4]


def test_failures_reach_every_wait_and_leave_a_strided_output_alone(pair):
    base = np.zeros(4)
    request = pair[0].recv(base[::2], 1, async_op=True)
    ended = threading.Event()
    request.add_done_callback(lambda _: ended.set())
    pair[1].abort()
    assert ended.wait(TIME_LIMIT)
    for _ in range(2):
        with pytest.raises(rankfold.AbortedError) as caught:
            request.wait()
        assert caught.value.ranks == (1,)
    assert not base.any()


def test_a_request_keeps_its_communicator_and_outlives_its_closing():
    def body(comm):
        request = comm.dup().all_reduce(1, async_op=True)
        assert request.wait() == 2
        twin = comm.dup()
        unanswered = twin.recv(np.zeros(1), comm.rank, async_op=True)
        twin.close()
        with pytest.raises((rankfold.AbortedError, rankfold.PeerLostError)):
            unanswered.wait()

    on_ranks(2, body)


def test_threads_share_a_communicator():
    def body(comm):
        def talk(tag):
            for turn in range(200):
                answer = comm.recv(np.zeros(2, np.int64), 1 - comm.rank, tag, async_op=True)
                comm.send([tag, turn], 1 - comm.rank, tag)
                assert answer.wait().tolist() == [tag, turn]

        on_threads(3, talk)

    on_ranks(2, body)


def test_probe_sees_a_send_until_it_is_received(pair):
    assert not pair[0].probe(1, tag=5)
    pair[1].send(1, 0, tag=5)
    wait_until(lambda: pair[0].probe(1, tag=5))
    assert not pair[0].probe(1, tag=4)
    assert pair[0].recv(np.zeros((), np.int64), 1, tag=5) == 1
    assert not pair[0].probe(1, tag=5)
