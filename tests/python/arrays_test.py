"""What counts as an array, and views that are not dense."""

import array
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ranks import on_ranks

import rankfold


class OnlyDlpack:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)


class OldDlpack(OnlyDlpack):
    def __dlpack__(self):
        return self.values.__dlpack__()


def random_view(generator, shape, dtype):
    """Gives a view of that shape with its axes in any order and any steps, and what it is of."""
    order = generator.sample(range(len(shape)), len(shape))
    steps = [generator.choice([1, 1, 2, -1, -3]) for _ in shape]
    base = np.full([shape[axis] * abs(steps[axis]) for axis in order], 99, dtype)
    view = base.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    return view, base


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32, np.int64, np.complex128])
def test_any_strides_and_nothing_outside_the_view_changes(dtype):
    def body(comm):
        shapes, own = random.Random(1), random.Random(comm.rank)
        for turn in range(60):
            shape = [shapes.choice([1, 2, 3, 35]) for _ in range(shapes.randint(1, 3))]
            values = (np.arange(np.prod(shape)) % 41).astype(dtype).reshape(shape)
            x, x_base = random_view(own, shape, dtype)
            out, base = (x, x_base) if turn % 2 else random_view(own, shape, dtype)
            x[...] = values
            result = comm.all_reduce(x, out=out, async_op=turn % 3 == 0)
            assert (result.wait() if turn % 3 == 0 else result) is out
            assert_array_equal(out, 2 * values)
            out[...] = 99
            assert (base == 99).all()

    on_ranks(2, body)


def test_inputs_may_be_read_only_broadcast_or_unaligned(alone):
    assert_array_equal(alone.all_reduce(np.broadcast_to([1, 2], (3, 2))), [[1, 2]] * 3)
    packed = np.array([(1, 2.5), (3, 4.5)], "u1,f4")
    assert_array_equal(alone.all_reduce(packed["f1"]), [2.5, 4.5])
    rankfold.scatter_flat(packed["f1"], [1], [7])
    assert packed.tolist() == [(1, 2.5), (3, 7.0)]


def test_blocks_that_are_no_whole_number_of_elements_apart():
    def body(comm):
        room = np.zeros(40, np.uint8)
        out = [room[1:9].view(np.int32), room[22:30].view(np.int32)]
        comm.all_gather(np.full(2, comm.rank + 5, np.int32), out)
        return [block.tolist() for block in out]

    assert on_ranks(2, body) == [[[5, 5], [6, 6]]] * 2


def test_buffers_and_dlpack_are_written_in_place(alone):
    source = np.array([1, 2, 3], np.int32)
    numbers = array.array("i", [0, 0, 0])
    assert alone.all_reduce(source, out=numbers) is numbers
    assert numbers.tolist() == [1, 2, 3]
    text = bytearray(2)
    alone.broadcast(b"hi", out=text)
    assert text == b"hi"
    for wrap in (OnlyDlpack, OldDlpack):
        target = np.zeros(6, np.int32)
        alone.all_reduce(wrap(source), out=wrap(target[::2]))
        assert target.tolist() == [1, 0, 2, 0, 3, 0]
        assert_array_equal(alone.all_reduce(wrap(source)), source, strict=True)


def test_copies_take_types_that_reductions_refuse():
    def body(comm):
        names = comm.all_gather(np.array([f"rank{comm.rank}"]))
        days = comm.all_gather(np.arange(comm.rank + 1).astype("M8[D]"), counts=[1, 2])
        with pytest.raises(rankfold.InvalidArgumentError, match="datetime64"):
            comm.all_reduce(days, "max")
        return names.tolist(), days.astype(int).tolist()

    assert on_ranks(2, body) == [(["rank0", "rank1"], [0, 0, 1])] * 2


def frozen():
    values = np.zeros(3)
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (frozen(), "read-only"),
        (OnlyDlpack(frozen()), "read-only"),
        (memoryview(bytes(24)).cast("d"), "read-only"),
        ([0.0, 0.0, 0.0], "read-only list"),
        (np.lib.stride_tricks.as_strided(np.zeros(1), (3,), (0,)), "stride of 0"),
        (np.zeros(4), "out has 4 elements, but the result has 3"),
        (np.zeros(3, np.int64), "out has the type i64, but x has f64"),
        (np.zeros(3, ">f8"), "byte order"),
        (np.zeros(3, object), "Python objects"),
        ("abc", r"out \(str\) is no dense array"),
    ],
)
def test_bad_outputs_are_refused(alone, out, message):
    with pytest.raises(rankfold.InvalidArgumentError, match=message):
        alone.all_reduce(np.ones(3), out=out)
    assert alone.all_reduce(2.5) == 2.5
