"""The indexed kernels and sharded tables, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from ranks import on_ranks

import rankfold

RANDOM = np.random.default_rng(0)
X = RANDOM.standard_normal((5, 6, 7)).astype(np.float32)


def same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("x", [X, X[::-1, ::2].T, X.astype(ml_dtypes.bfloat16)])
@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_gathers(x, dtype):
    indices = np.array([[2, -1], [0, -3]], dtype)
    same(rankfold.gather(x, indices, axis=1), np.take(x, indices, axis=1))
    along = RANDOM.integers(-3, 3, x.shape).astype(dtype)
    out = np.empty_like(x)
    assert rankfold.gather_elements(x, along, -1, out) is out
    same(out, np.take_along_axis(x, along, -1))


def test_gather_with_batches_lists_and_scalars():
    same(rankfold.gather(X, [0, 1, 2, 3, 4], 1, batch_dims=1), X[range(5), range(5)])
    same(rankfold.gather(X, []), X[:0])
    same(rankfold.gather(X, 2), X[2])


def test_index_policies():
    x = np.array([10, 20, 30])
    for policy, expected in {"clamp": [10, 30], "wrap": [30, 10], "skip": [0, 0]}.items():
        result = rankfold.gather(x, [-1, 3], out_of_range=policy, negative_indices=False)
        assert result.tolist() == expected
    with pytest.raises(IndexError, match="3"):
        rankfold.scatter_flat(x, [0, 3], [1, 2])
    assert x.tolist() == [10, 20, 30]


def test_scatters():
    assert rankfold.scatter_flat(np.zeros(3, np.int8), [1, 1, 1], [5, 6, 7]).tolist() == [0, 7, 0]
    rows, src = [4, -1, 0, 4], RANDOM.standard_normal((4, 6, 7)).astype(np.float32)
    table, expected = X.copy(), X.copy()
    np.add.at(expected, rows, src)
    assert rankfold.scatter_rows(table, rows, src, "add", threads=2) is table
    same(table, expected)

    along = RANDOM.integers(0, 5, src.shape)
    np.maximum.at(expected, (along, *np.indices(src.shape)[1:]), src)
    same(rankfold.scatter_elements(table, along, src, reduction="max"), expected)
    assert not np.array_equal(table, expected)
    assert rankfold.scatter_elements(table, along, src, 0, "max", out=table) is table
    same(table, expected)


def test_max_pool():
    x = X[None]
    windows = sliding_window_view(x, (2, 3), (2, 3))
    same(rankfold.max_pool(x, (2, 3)), windows[:, :, ::2, ::3].max((4, 5)))
    same(rankfold.max_pool(x, (2, 3), strides=1), windows.max((4, 5)))
    same(rankfold.max_pool(x, "global"), x.max((2, 3), keepdims=True))
    same(rankfold.max_pool(x, "global", channels_last=True), x.max((1, 2), keepdims=True))
    assert rankfold.max_pool(x, 2, 1, "same").shape == x.shape
    line = np.array([1, 2, 3, 4, 5], np.float32)
    values, places = rankfold.max_pool(line, 2, 2, [(1, 1)], ceil_mode=True, return_indices=True)
    assert (values.tolist(), places.tolist(), places.dtype) == ([1, 3, 5], [0, 2, 4], np.int64)
    assert rankfold.max_pool(line, [2], [1], dilations=3).tolist() == [4, 5]


BAD_CALLS = {
    "valid values: error, skip, clamp, wrap": lambda: rankfold.gather(
        X, [0], out_of_range="unchecked"
    ),
    "indices": lambda: rankfold.gather(X, [0.5]),
    "more than 63 bits": lambda: rankfold.gather(X, np.array([2**64 - 1], np.uint64)),
    "axis": lambda: rankfold.gather(X, [0], axis=3),
    "out": lambda: rankfold.gather(X, [0], out=X[:2].copy()),
    "only collectives that copy": lambda: rankfold.gather(np.array(["a"]), [0]),
    "table is a read-only": lambda: rankfold.scatter_flat(b"abc", [0], [1]),
    "reduction is 'sum'": lambda: rankfold.scatter_rows(X.copy(), [0], X[:1], "sum"),
    "strides is 0": lambda: rankfold.max_pool(X, 2, 0),
    "the window has 4 dimensions": lambda: rankfold.max_pool(X, (1, 1, 1, 1)),
    "padding has 2 pairs": lambda: rankfold.max_pool(X, 2, padding=[(0, 0), (0, 0)]),
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_arguments(message):
    with pytest.raises(rankfold.InvalidArgumentError, match=message):
        BAD_CALLS[message]()


@pytest.mark.parametrize(
    ("sharding", "cuts"),
    [("blocks", [np.s_[:2], np.s_[2:2], np.s_[2:]]), ("cyclic", [np.s_[r::3] for r in range(3)])],
)
def test_a_sharded_table_equals_the_whole(sharding, cuts):
    indices = RANDOM.integers(-5, 5, (3, 4, 2))
    src = RANDOM.standard_normal((3, 4, 2, 6, 7)).astype(np.float32)
    updated = rankfold.scatter_rows(X.copy(), indices.ravel(), src.reshape(-1, 6, 7), "add")

    def body(comm):
        own = indices[comm.rank]
        table = rankfold.ShardedTable(comm, X[cuts[comm.rank]].copy(), sharding)
        assert (table.rows, table.comm) == (5, comm)
        assert table.locate(4) == ((2, 2) if sharding == "blocks" else (1, 1))
        same(table.gather(own), X[own])
        same(table.gather(own, shard=table.shard.astype(float)), X[own].astype(float))
        assert table.scatter_rows(own, src[comm.rank], "add") is table.shard
        same(table.shard, updated[cuts[comm.rank]])

    on_ranks(3, body)


def test_one_ranks_mistake_is_an_error_on_all_and_changes_no_shard():
    def body(comm):
        with pytest.raises(rankfold.InvalidArgumentError):
            rankfold.ShardedTable(comm, np.zeros((2, 1)), ["blocks", "rows"][comm.rank])
        table = rankfold.ShardedTable(comm, np.zeros((2, 1)))
        with pytest.raises(rankfold.OutOfRangeError) as caught:
            table.scatter_rows([0, 3 + comm.rank], [[1], [1]])
        assert caught.value.ranks == (1,)
        with pytest.raises(rankfold.InvalidArgumentError):
            table.scatter_rows([0], [[1]], ["add", "sum"][comm.rank])
        with pytest.raises(rankfold.InvalidArgumentError):
            table.gather([[0], None][comm.rank])
        assert not table.gather(list(range(4))).any()
        comm.close()
        with pytest.raises(rankfold.InvalidArgumentError, match="closed"):
            table.gather([0])

    on_ranks(2, body)
