"""Exceptions, and what they carry."""

import pickle

import numpy as np
import pytest
from ranks import TIME_LIMIT, on_ranks, on_threads

import rankfold

X = np.zeros((4, 2), np.float32)


def caught(error_type, call):
    with pytest.raises(error_type) as info:
        call()
    return info.value


def test_a_mismatch_names_the_call_and_the_ranks():
    def body(comm):
        comm.barrier()
        error = caught(rankfold.MismatchError, lambda: comm.all_reduce(np.zeros(4 + comm.rank)))
        assert str(comm.error) == str(error)
        return pickle.loads(pickle.dumps(error))

    for error in on_ranks(2, body):
        assert (type(error), error.ranks, error.call) == (rankfold.MismatchError, (0, 1), 2)
        assert "count=5, f64" in str(error)


def test_a_timeout_names_who_is_late():
    def body(comm):
        if comm.rank != 1:
            return caught(TimeoutError, lambda: comm.barrier(timeout=0.05)).ranks

    assert on_ranks(2, body) == [(1,), None]


def test_a_failed_creation_names_who_is_absent():
    key = rankfold.unique_id()
    error = caught(
        rankfold.TimeoutError, lambda: rankfold.Communicator.from_id(key, 0, 3, timeout=0.05)
    )
    error = pickle.loads(pickle.dumps(error))
    assert (error.ranks, error.call) == ((1, 2), None)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda comm: comm.all_reduce(X, "mean"),
        lambda comm: comm.all_reduce(None),
        lambda comm: comm.all_reduce(X, timeout=-1, async_op=True),
        lambda comm: comm.split("red"),
    ],
)
def test_a_refused_call_cannot_let_the_next_pair_with_it(mistake):
    def body(comm):
        if comm.rank == 1:
            caught(ValueError, lambda: mistake(comm))
        return caught(rankfold.MismatchError, lambda: comm.all_reduce(X))

    assert all(1 in error.ranks for error in on_ranks(2, body))


BAD_CALLS = {
    "op is 'mean'; valid values: sum, prod": lambda c: c.all_reduce(X, "mean"),
    "premul_sum needs a scale": lambda c: c.all_reduce(X, "premul_sum"),
    "scale is 'a'": lambda c: c.all_reduce(X, "premul_sum", scale="a"),
    "band": lambda c: c.all_reduce(X, "band"),
    "root is 1.5": lambda c: c.broadcast(X, 1.5),
    "root is 2": lambda c: c.reduce(X, root=2),
    "timeout is 0": lambda c: c.barrier(timeout=0),
    "3 rows, which 2 ranks cannot share": lambda c: c.all_to_all(X[:3]),
    "counts has 3 entries": lambda c: c.all_gather(X, counts=[4, 4, 4]),
    "counts has the entry -4": lambda c: c.all_gather(X, counts=[4, -4]),
    "fit in no memory": lambda c: c.all_gather(X, counts=[2**50, 2**50]),
    "counts add up to 3, but x has 4 rows": lambda c: c.reduce_scatter(X, counts=[1, 2]),
    "needs out or recv_counts": lambda c: c.all_to_all(X, send_counts=[1, 3]),
    "out is a list of 1": lambda c: c.all_gather(X, [X.copy()]),
    "has the type f64": lambda c: c.reduce_scatter([X, X.astype(float)]),
    "takes the place of counts": lambda c: c.reduce_scatter([X, X], counts=[4, 4]),
    "should be a pair": lambda c: c.permute(X, [(0, 1, 1)]),
    "peer is 7": lambda c: c.send(X, 7),
    "tag is -1": lambda c: c.probe(0, -1),
    "an option is 'timeuot'": lambda c: c.dup(timeuot=1),
    "id should be the 128 bytes": lambda c: c.from_id(b"short", 0, 1),
}


def test_bad_arguments_on_all_ranks_leave_the_communicator_usable():
    def body(comm):
        for message, call in BAD_CALLS.items():
            with pytest.raises(rankfold.InvalidArgumentError, match=message):
                call(comm)
        return comm.all_reduce(1), comm.error

    assert on_ranks(2, body) == [(2, None)] * 2


def test_closing_ends_another_threads_call():
    def body(comm):
        comms[comm.rank] = comm
        if comm.rank == 0:
            caught(rankfold.AbortedError, lambda: comm.send_recv(X, 1, X.copy(), 1))
            return str(caught(rankfold.InvalidArgumentError, comm.barrier))
        comm.recv(X.copy(), 0)
        comms[0].close()
        return caught((rankfold.AbortedError, rankfold.PeerLostError), comm.barrier).ranks

    comms = {}
    assert on_ranks(2, body) == ["comm has been closed", (0,)]


class Store(dict):
    set = dict.__setitem__


def test_ranks_meet_at_a_store():
    store = Store()

    def body(rank):
        comm = rankfold.Communicator.from_store(store, rank, 3, timeout=TIME_LIMIT)
        return comm.all_reduce(rank)

    assert on_threads(3, body) == [3] * 3


def test_what_a_store_raises_reaches_the_caller():
    class Broken(Store):
        def get(self, key):
            raise ConnectionError(key)

    with pytest.raises(ConnectionError, match="rankfold/"):
        rankfold.Communicator.from_store(Broken(), 0, 2)
