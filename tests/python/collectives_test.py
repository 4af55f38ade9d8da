"""Each collective's result and shape, blocking or not."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ranks import on_ranks

import rankfold


class Waiting:
    """Makes each call as a request, and waits for it."""

    def __init__(self, comm):
        self.comm, self.rank, self.size = comm, comm.rank, comm.size

    def __getattr__(self, name):
        return lambda *args, **kw: getattr(self.comm, name)(*args, **kw, async_op=True).wait()


@pytest.fixture(params=[(1, False), (3, False), (3, True)], ids=["alone", "blocking", "async"])
def job(request):
    size, is_async = request.param
    return lambda body: on_ranks(size, lambda comm: body(Waiting(comm) if is_async else comm))


def data(rank, rows=6):
    return np.arange(rows * 2, dtype=np.float32).reshape(rows, 2) + 100 * rank


def same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


def total(ranks, rows=6):
    return sum(data(rank, rows) for rank in range(ranks))


def test_reductions(job):
    def body(comm):
        x, last = data(comm.rank), comm.size - 1
        same(comm.all_reduce(x), total(comm.size))
        same(comm.all_reduce(x, "max"), data(last))
        same(comm.all_reduce(x, op="avg"), total(comm.size) / np.float32(comm.size))
        same(comm.all_reduce(x, "premul_sum", scale=0.5), total(comm.size) / 2)
        same(comm.reduce_scatter(x), np.split(total(comm.size), comm.size)[comm.rank])
        same(comm.scan(x), total(comm.rank + 1))
        before, reduced = comm.exclusive_scan(x), comm.reduce(x, root=last)
        same(before, total(comm.rank) if comm.rank else None)
        same(reduced, total(comm.size) if comm.rank == last else None)
        same(x, data(comm.rank))
        assert comm.all_reduce(x, out=x) is x
        same(x, total(comm.size))

    job(body)


def test_copies(job):
    def body(comm):
        x, last, ranks = data(comm.rank), comm.size - 1, range(comm.size)
        everyone = np.concatenate([data(rank) for rank in ranks])
        own = [np.split(data(rank), comm.size)[comm.rank] for rank in ranks]
        same(comm.all_gather(x), everyone)
        same(comm.all_gather(np.int32(comm.rank)), np.arange(comm.size, dtype=np.int32))
        same(comm.all_to_all(x), np.concatenate(own))
        same(comm.broadcast(x, last), data(last))
        same(comm.gather(x, last), everyone if comm.rank == last else None)
        same(comm.scatter(x, last), own[last])
        same(comm.scatter(x if comm.rank == 0 else None, out=np.empty_like(own[0])), own[0])
        same(comm.permute(x, [(0, last)]), data(0) if comm.rank == last else 0 * x)
        assert comm.barrier() is None
        comm.all_to_all(x, x)
        same(x, np.concatenate(own))

    job(body)


def test_counts(job):
    def body(comm):
        counts = [2, 0, 4] if comm.size == 3 else [6]
        cuts, mine = np.cumsum(counts)[:-1], data(comm.rank, counts[comm.rank])
        joined = np.concatenate([data(rank, rows) for rank, rows in enumerate(counts)])
        same(comm.all_gather(mine, counts=counts), joined)
        same(comm.gather(mine, counts=np.array(counts)), joined if comm.rank == 0 else None)
        x = data(comm.rank)
        same(comm.scatter(x, counts=counts), np.split(data(0), cuts)[comm.rank])
        same(comm.reduce_scatter(x, counts=counts), np.split(total(comm.size), cuts)[comm.rank])
        same(
            comm.all_to_all(x, send_counts=counts, recv_counts=[len(mine)] * comm.size),
            np.concatenate([np.split(data(rank), cuts)[comm.rank] for rank in range(comm.size)]),
        )

    job(body)


@pytest.mark.parametrize("order", ["C", "F"])
def test_lists(job, order):
    def body(comm):
        ranks, is_root = range(comm.size), comm.rank == 0
        mine = data(comm.rank, comm.rank * 2)
        blocks = [np.asarray(data(comm.rank, rank * 2), order=order) for rank in ranks]

        def check(call, rows_of):
            # Made last to first, so that their addresses are in no order.
            out = [np.zeros((rows_of(rank), 2), np.float32, order) for rank in ranks[::-1]][::-1]
            assert call(out) is out
            for rank in ranks:
                same(out[rank], data(rank, rows_of(rank)))

        check(lambda out: comm.all_gather(mine, out), lambda rank: rank * 2)
        check(lambda out: comm.all_to_all(blocks, out), lambda _: len(mine))
        if is_root:
            check(lambda out: comm.gather(mine, 0, out), lambda rank: rank * 2)
        else:
            assert comm.gather(mine, 0, []) is None
        same(comm.scatter(blocks if is_root else [], 0, np.empty_like(mine)), data(0, len(mine)))
        same(comm.reduce_scatter(blocks), total(comm.size, len(mine)))
        adjacent = np.split(data(comm.rank), comm.size)
        same(comm.reduce_scatter(adjacent), np.split(total(comm.size), comm.size)[comm.rank])

    job(body)


def test_sends_and_receives(job):
    def body(comm):
        right, left = (comm.rank + 1) % comm.size, (comm.rank - 1) % comm.size
        same(comm.send_recv(data(comm.rank), right, data(9), left, tag=3), data(left))
        assert comm.send_recv(None, None, None, None) is None
        comm.send(data(1), right, tag=1)
        comm.send(data(2), right, tag=2)
        same(comm.recv(data(9), left, tag=2), data(2))
        same(comm.recv(data(9), left, tag=1), data(1))

    job(body)


@pytest.mark.parametrize(
    ("dtype", "inputs", "op", "expected"),
    [
        (np.float32, [1e8, 1, -1e8, 1], "sum", 0),
        (ml_dtypes.bfloat16, [256, 1, 1], "sum", 258),
        (np.float16, [60000, 60000], "avg", 60000),
        (ml_dtypes.float8_e4m3fn, [448, 448], "sum", 448),
        (ml_dtypes.float8_e5m2, [1024, 3072], "avg", 2048),
        (np.int8, [100, 100], "avg", 100),
        (np.int32, [-3, 0], "avg", -1),
        (np.uint8, [200, 3], "max", 200),
        (np.int16, [-2, 3], "min", -2),
        (np.uint16, [65535, 3], "min", 3),
        (np.uint32, [6, 3], "bxor", 5),
        (np.longlong, [-(2**40), 3], "min", -(2**40)),
        (np.uint64, [2**63, 3], "max", 2**63),
        (np.float64, [np.nan, 3], "maxnum", 3),
        (np.bool_, [True, False], "land", False),
        (np.complex64, [1j, 1j], "prod", -1),
        (np.complex128, [1j, 2], "sum", 2 + 1j),
        (np.dtype("f8,i4", align=True), [(2, 5), (1, 7)], "minloc", (1, 7)),
    ],
)
def test_types(dtype, inputs, op, expected):
    def body(comm):
        return comm.all_reduce(np.array([inputs[comm.rank]] * 5, dtype), op)

    for result in on_ranks(len(inputs), body):
        same(result, np.array([expected] * 5, dtype))


def test_split_dup_and_shrink():
    def body(comm):
        half = comm.split(comm.rank % 2 if comm.rank < 3 else None, key=-comm.rank)
        members = half and half.all_gather(comm.rank).tolist()
        with comm.dup(timeout=5) as twin:
            assert twin.all_reduce(1) == 4
            assert twin.rank_info(comm.rank)["transport"] == "self"
            twin.finalize()
        assert twin.closed
        comm.barrier()
        try:
            return members, comm.shrink(exclude=[1]).all_gather(comm.rank).tolist()
        except (rankfold.ExcludedError, rankfold.InvalidArgumentError):
            return members, None

    left = [0, 2, 3]
    assert on_ranks(4, body) == [([2, 0], left), ([1], None), ([2, 0], left), (None, left)]


def test_shared_buffers():
    def body(comm):
        x = rankfold.shared_empty((1000, 300), np.int32)
        x[...] = comm.rank + 1
        same(comm.all_reduce(x, out=x), np.full((1000, 300), 3, np.int32))
        assert rankfold.shared_empty(0).shape == (0,)

    on_ranks(2, body)
