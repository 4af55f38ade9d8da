"""Arrays in CUDA memory, on the simulator. A host that follows one of their pointers crashes."""

import sys
import time

import fake_cupy as cp
import numpy as np
import pytest
from cuda_simulator import Stream, move_to_device, needs_simulator
from ranks import on_ranks, wait_until

import rankfold

pytestmark = needs_simulator


@pytest.fixture(autouse=True)
def cupy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", cp)


class OnlyDlpack:
    """Of a framework whose streams rankfold does not know."""

    def __init__(self, values):
        self.memory = cp.asarray(values).memory
        Stream.current().synchronize()

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream):
        assert stream == 1
        return move_to_device(self.memory.__dlpack__())


class Standard(OnlyDlpack):
    """With the array API, as in JAX."""

    device = "gpu"
    int32 = np.int32
    dtype = property(lambda self: self.memory.dtype)

    def __array_namespace__(self):
        return Standard

    @staticmethod
    def empty(shape, *, dtype, device):
        return Standard(np.full(shape, -1, dtype))

    @staticmethod
    def asarray(values, *, dtype, device):
        return Standard(np.array(values, dtype))


def as_lists(value):
    if isinstance(value, list | tuple):
        return [as_lists(each) for each in value]
    return None if value is None else (value.dtype, value.tolist())


def rows(comm, xp, count=4):
    return xp.asarray(np.arange(2.0 * count).reshape(count, 2) + 10 * comm.rank)


def blocks(comm, xp, *counts):
    return [rows(comm, xp, count) for count in counts]


def strided(comm, xp):
    return rows(comm, xp, 8)[::2, ::-1]


CALLS = {
    "all_reduce": lambda c, xp, **k: c.all_reduce(rows(c, xp), "avg", **k),
    "empty": lambda c, xp, **k: c.all_reduce(rows(c, xp, 0), **k),
    "reduce": lambda c, xp, **k: c.reduce(rows(c, xp), "max", 1, **k),
    "reduce_scatter": lambda c, xp, **k: c.reduce_scatter(rows(c, xp), **k),
    "all_gather": lambda c, xp, **k: c.all_gather(rows(c, xp), **k),
    "all_to_all": lambda c, xp, **k: c.all_to_all(rows(c, xp), **k),
    "broadcast": lambda c, xp, **k: c.broadcast(rows(c, xp), 1, **k),
    "gather": lambda c, xp, **k: c.gather(rows(c, xp), 1, **k),
    "scatter": lambda c, xp, **k: c.scatter(rows(c, xp), 1, **k),
    "scan": lambda c, xp, **k: c.scan(rows(c, xp), **k),
    "exclusive_scan": lambda c, xp, **k: c.exclusive_scan(rows(c, xp), **k),
    "send_recv": lambda c, xp, **k: c.send_recv(
        strided(c, xp), 1 - c.rank, strided(c, xp), 1 - c.rank, **k
    ),
    "strided": lambda c, xp, **k: c.all_gather(strided(c, xp), **k),
    "strided in place": lambda c, xp, **k: c.all_reduce(x := strided(c, xp), out=x, **k),
    "list out": lambda c, xp, **k: c.all_gather(rows(c, xp), blocks(c, xp, 4, 4), **k),
    "list in": lambda c, xp, **k: c.reduce_scatter(blocks(c, xp, 3, 3), **k),
    "uneven list in": lambda c, xp, **k: c.reduce_scatter(blocks(c, xp, 0, 3), **k),
    "uneven all_gather": lambda c, xp, **k: c.all_gather(
        rows(c, xp, 1 + c.rank), counts=[1, 2], **k
    ),
    "uneven all_to_all": lambda c, xp, **k: c.all_to_all(
        blocks(c, xp, 1, 3), blocks(c, xp, *[1 + 2 * c.rank] * 2), **k
    ),
    "gather to a list": lambda c, xp, **k: c.gather(
        rows(c, xp), 0, [] if c.rank else blocks(c, xp, 4, 4), **k
    ),
    "uneven scatter": lambda c, xp, **k: c.scatter(rows(c, xp), counts=[1, 3], **k),
    "permute": lambda c, xp, **k: c.permute(rows(c, xp), [(0, 1)], **k),
}


@pytest.mark.parametrize("name", CALLS)
def test_collectives_give_what_they_give_on_the_host(name):
    def body(comm):
        call = CALLS[name]
        expected = as_lists(call(comm, np))
        with cp.on_device(comm.rank), Stream(comm.rank):
            for result in (call(comm, cp), call(comm, cp, async_op=True).wait()):
                assert as_lists(result) == expected
                assert isinstance(result, list | None) or result.index == comm.rank

    on_ranks(2, body)


KERNELS = {
    "gather": lambda x, xp: rankfold.gather(x[::2], xp.asarray([1, -1, 0])),
    "listed indices": lambda x, xp: rankfold.gather(x, [[3], [0]]),
    "no indices": lambda x, xp: rankfold.gather(x, []),
    "narrow indices": lambda x, xp: rankfold.gather(x, xp.asarray([2], np.uint8), 1),
    "gather_elements": lambda x, xp: rankfold.gather_elements(x, [[3, 2, 1]]),
    "scatter_elements": lambda x, xp: rankfold.scatter_elements(x, [[3, 2, 1]], [[7, 8, 9]]),
    "scatter_rows": lambda x, xp: rankfold.scatter_rows(x, [1, 1], [[1, 2, 3]] * 2, "add"),
    "scatter_flat": lambda x, xp: rankfold.scatter_flat(x, [5], xp.asarray([-1.0])),
    "max_pool": lambda x, xp: rankfold.max_pool(x.reshape((1, 1, 4, 3)), 2, return_indices=True),
}


@pytest.mark.parametrize("name", KERNELS)
def test_indexed_kernels_give_what_they_give_on_the_host(name):
    values = np.arange(12.0).reshape(4, 3)
    with cp.on_device(1), Stream(1):
        result = as_lists(KERNELS[name](cp.asarray(values), cp))
    assert result == as_lists(KERNELS[name](values, np))


def test_a_kernel_only_adds_work_to_the_current_stream():
    with Stream() as stream:
        with stream.held_up():
            result = rankfold.gather(cp.asarray([5, 6, 7]), [2, 9], out_of_range="clamp")
            assert result.memory.tolist() != [7, 7]
        assert result.tolist() == [7, 7]
        with pytest.raises(rankfold.OutOfRangeError, match="9"):
            rankfold.gather(result, [9])


@pytest.mark.parametrize("step", [1, 2])
def test_a_collective_follows_the_stream_and_ends_complete(step):
    def body(comm):
        with Stream() as stream, stream.held_up():
            x = cp.asarray([1, 2, 3, 4])
            request = comm.all_reduce(view := x[::step], out=view, async_op=True)
            time.sleep(0.02)
            assert not request.done()
        wait_until(request.done)
        assert x.memory.tolist() == ([2, 4, 6, 8] if step == 1 else [2, 2, 6, 4])

    on_ranks(2, body)


def test_a_strided_out_is_filled_for_later_calls_and_without_a_wait():
    def body(comm):
        with Stream():
            x = cp.asarray([1, 2, 3, 4])
            comm.all_reduce(view := x[::2], out=view, async_op=True)
            assert comm.all_reduce(x).tolist() == [4, 4, 12, 8]
            comm.all_reduce(view, out=view, async_op=True)
        wait_until(lambda: x.memory.tolist() == [4, 2, 12, 4])

    on_ranks(2, body)


def test_other_frameworks_get_complete_results(alone):
    x, out = Standard([5, 6, 7]), OnlyDlpack([0, 0, 0])
    assert alone.all_reduce(x, out=out).memory.tolist() == [5, 6, 7]
    assert isinstance(alone.all_reduce(x), Standard)
    indices, out = OnlyDlpack([2]), OnlyDlpack([0])
    Stream.current().add(lambda: time.sleep(0.05))
    rankfold.gather(x, indices, out=out, out_of_range="clamp")
    assert out.memory.tolist() == [7]
    assert rankfold.gather(x, [1]).memory.tolist() == [6]


def test_what_cannot_work_is_refused(alone):
    x, host, foreign = cp.asarray([1, 2]), np.array([1, 0]), OnlyDlpack([1, 2])
    with cp.on_device(1):
        far = cp.asarray([1, 2])
    table = rankfold.ShardedTable(alone, host)
    for message, call in [
        ("out is in host memory, but x is on CUDA device 0", lambda: alone.scan(x, out=host)),
        ("out is on CUDA device 0, but x is in host", lambda: alone.all_gather(host, [x[::-1]])),
        ("out is on CUDA device 1", lambda: alone.send_recv(x, 0, far, 0)),
        ("indices is in host memory", lambda: rankfold.gather(x, host)),
        ("indices is on CUDA", lambda: rankfold.gather(host, cp.asarray([0], np.int8))),
        ("not a signed integer", lambda: rankfold.gather(x, [0.5])),
        ("pass out", lambda: alone.all_reduce(foreign)),
        ("only host memory", lambda: rankfold.ShardedTable(alone, x)),
        ("only host memory", lambda: table.gather(x)),
        ("only host memory", lambda: table.scatter_rows([0, 1], x)),
    ]:
        with pytest.raises(rankfold.InvalidArgumentError, match=message):
            call()
    with Stream(), pytest.raises(rankfold.InvalidArgumentError, match="different CUDA streams"):
        alone.all_reduce(x, out=foreign)
    with pytest.raises(rankfold.UnsupportedError, match="only host memory"):
        alone.permute(foreign, [], out=foreign)
    assert alone.all_reduce(x).tolist() == [1, 2]


def test_a_refusal_takes_the_number_of_its_collective():
    def body(comm):
        x = cp.asarray([1, 2])
        if comm.rank == 1:
            with pytest.raises(rankfold.InvalidArgumentError):
                comm.all_reduce(x, out=np.zeros(2, np.int64))
        with pytest.raises(rankfold.MismatchError):
            comm.all_reduce(x)

    on_ranks(2, body)


def test_ranks_must_agree_on_the_kind_of_memory():
    def body(comm):
        with pytest.raises(rankfold.MismatchError):
            comm.all_reduce((cp if comm.rank else np).asarray([1, 2]))

    on_ranks(2, body)
