"""Every ReduceOp, the order of the fold, and sparse tensors."""

import functools
import itertools

import pytest
import torch
import torch.distributed as dist
from ranks import Signals, on_ranks
from torch.distributed import ReduceOp

SIZE = 4


def fold(combine, xs):
    """The canonical fold of four ranks."""
    return combine(combine(xs[0], xs[1]), combine(xs[2], xs[3]))


def reductions(x, op):
    """This rank's block of the result, by each call that reduces."""
    rank = dist.get_rank()
    everywhere, coalesced = x.clone(), x.clone()
    dist.all_reduce(everywhere, op)
    with dist._coalescing_manager():
        dist.all_reduce(coalesced, op)
    at_roots = [x.clone() for _ in range(SIZE)]
    for root, y in enumerate(at_roots):
        dist.reduce(y, root, op)
    from_list, from_tensor = torch.empty_like(x[0]), torch.empty_like(x[:1])
    dist.reduce_scatter(from_list, list(x), op)
    dist.reduce_scatter_tensor(from_tensor, x, op)
    return [everywhere[rank], coalesced[rank], at_roots[rank][rank], from_list, from_tensor[0]]


def assert_reduces_to(expected, xs, op):
    rank = dist.get_rank()
    for actual in reductions(xs[rank], op):
        assert actual.dtype == expected.dtype
        assert actual.view(torch.uint8).equal(expected[rank].view(torch.uint8)), (op, actual.dtype)


def floats(dtype=torch.float32):
    torch.manual_seed(0)
    return list((torch.randn(SIZE, SIZE, 500) * 2.0 ** torch.randint(-5, 2, (500,))).to(dtype))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@on_ranks(SIZE)
def test_every_op_gives_the_canonical_fold(rank):
    for dtype in [torch.float32, torch.float16, torch.bfloat16, torch.float8_e4m3fn]:
        xs = floats(dtype)
        wide = [x.float() for x in xs]
        for op, expected in [
            (ReduceOp.SUM, fold(torch.add, wide)),
            (ReduceOp.AVG, fold(torch.add, wide) / SIZE),
            (ReduceOp.PRODUCT, fold(torch.mul, wide)),
            (ReduceOp.MIN, fold(torch.minimum, wide)),
            (ReduceOp.MAX, fold(torch.maximum, wide)),
        ]:
            if dtype != torch.float8_e4m3fn or op in (ReduceOp.SUM, ReduceOp.AVG):
                assert_reduces_to(expected.to(dtype), xs, op)

    xs = [(x * 1000).int() for x in floats()]
    for op, combine in [
        (ReduceOp.BAND, torch.bitwise_and),
        (ReduceOp.BOR, torch.bitwise_or),
        (ReduceOp.BXOR, torch.bitwise_xor),
    ]:
        assert_reduces_to(fold(combine, xs), xs, op)
    assert_reduces_to(fold(torch.add, xs).div(SIZE, rounding_mode="trunc"), xs, ReduceOp.AVG)

    xs = [x > 0 for x in floats()]
    assert_reduces_to(fold(torch.logical_or, xs), xs, ReduceOp.SUM)
    assert_reduces_to(fold(torch.logical_and, xs), xs, ReduceOp.MIN)

    xs = [torch.complex(x, x.flip(1)) for x in floats()]
    assert_reduces_to(fold(torch.add, xs), xs, ReduceOp.SUM)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@on_ranks(SIZE)
def test_premul_sum_scales_each_rank_by_its_own_factor(rank):
    factors = [0.3, 2.0, -1.7, 0.125]
    for dtype, wrap in itertools.product([torch.float32, torch.bfloat16], [float, torch.tensor]):
        xs = floats(dtype)
        expected = fold(torch.add, [x.float() * f for x, f in zip(xs, factors, strict=True)])
        assert_reduces_to(expected.to(dtype), xs, dist._make_nccl_premul_sum(wrap(factors[rank])))


def sparse(rank, shape, sparse_dim, entries, dtype=torch.float32):
    """With repeated indices, so not coalesced."""
    random = torch.Generator().manual_seed(rank)
    indices = [torch.randint(n, (entries,), generator=random) for n in shape[:sparse_dim]]
    values = (torch.randn(entries, *shape[sparse_dim:], generator=random) * 100).to(dtype)
    return torch.sparse_coo_tensor(torch.stack(indices), values, shape, check_invariants=True)


@on_ranks(SIZE)
def test_sparse_all_reduce_has_the_entries_of_gloo_and_the_bits_of_a_dense_call(rank):
    gloo = dist.new_group(backend="gloo")
    for shape, sparse_dim, entries in [
        ((50,), 1, 20),
        ((50, 8), 1, 20 * rank),
        ((5, 7, 3), 2, 9),
        ((5, 7, 3), 3, 30),
        ((9, 2), 1, 0),
    ]:
        new = functools.partial(sparse, rank, shape, sparse_dim, entries)
        actual, expected = new(), new()
        dist.all_reduce(actual)
        dist.all_reduce(expected, group=gloo)
        assert actual.is_coalesced()
        torch.testing.assert_close(actual, expected, rtol=0, atol=1e-3)

        ops = [ReduceOp.SUM, ReduceOp.AVG, ReduceOp.MAX]
        for op, dtype in itertools.product(ops, [torch.float32, torch.bfloat16, torch.int64]):
            actual, dense = new(dtype), new(dtype).coalesce().to_dense()
            (value,) = dist.all_reduce(actual, op, async_op=True).get_future().wait()
            dist.all_reduce(dense, op)
            assert actual.to_dense().equal(dense) and value.to_dense().equal(dense)


@on_ranks(2)
def test_sparse_calls_do_not_block_and_keep_their_order_among_dense_ones(rank):
    signals = Signals()
    if rank == 1:
        signals.wait("started")
    tensors = [sparse(rank, (9, 2), 1, n) if n % 3 else torch.ones(n) for n in range(12)]
    works = [dist.all_reduce(x, async_op=True) for x in tensors]
    signals.give("started")
    for n, (x, work) in enumerate(zip(tensors, works, strict=True)):
        work.wait()
        parts = [sparse(peer, (9, 2), 1, n) if n % 3 else torch.ones(n) for peer in range(2)]
        torch.testing.assert_close(x.to_dense(), parts[0].to_dense() + parts[1].to_dense())


@on_ranks(2)
def test_sparse_tensors_in_every_autograd_mode(rank):
    expected = sparse(0, (9, 2), 1, 5).to_dense() + sparse(1, (9, 2), 1, 5).to_dense()
    x = sparse(rank, (9, 2), 1, 5).requires_grad_()
    dist.all_reduce(x)
    torch.testing.assert_close(x.to_dense(), expected)
    with torch.inference_mode():
        x = sparse(rank, (9, 2), 1, 5)
        dist.all_reduce(x)
        torch.testing.assert_close(x.to_dense(), expected)


@on_ranks(2)
def test_sparse_tensors_that_disagree(rank):
    with pytest.raises(dist.DistBackendError, match=r"\[9, 2\].*rank 1 has shape \[10, 2\]"):
        dist.all_reduce(sparse(rank, (9 + rank, 2), 1, 3))
    with pytest.raises(
        dist.DistBackendError, match=r"rank 0 called all_gather.*rank 1 called all_r"
    ):
        dist.all_reduce(torch.ones(9, 2) if rank else sparse(rank, (9, 2), 1, 3))
