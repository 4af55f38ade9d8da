"""Every form of every collective, against Gloo in the same job."""

import itertools

import pytest
import torch
import torch.distributed as dist
from ranks import on_ranks
from torch.distributed import _functional_collectives as functional

SIZE = 3
ROOT = 1

# torch renamed these in 2.13.
all_gather_single = getattr(dist, "all_gather_single", None) or dist.all_gather_into_tensor
reduce_scatter_single = getattr(dist, "reduce_scatter_single", None) or dist.reduce_scatter_tensor

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

# A case makes its tensors with new(rows), and returns its Work, its outputs and its inputs.


def all_reduce(rank, new, **call):
    x = new(4)
    return dist.all_reduce(x, **call), [x], []


def all_reduce_coalesced(rank, new, **call):
    xs = [new(4), new(1), new(0), new(7)]
    return dist.all_reduce_coalesced(xs, **call), xs, []


def reduce(rank, new, **call):
    x = new(4)
    return dist.reduce(x, ROOT, **call), [x] if rank == ROOT else [], []


def broadcast(rank, new, **call):
    x = new(4)
    return dist.broadcast(x, ROOT, **call), [x], []


def all_gather(rank, new, **call):
    outs, x = [new(2) for _ in range(SIZE)], new(2)
    return dist.all_gather(outs, x, **call), outs, [x]


def all_gather_tensor(rank, new, **call):
    out, x = new(2 * SIZE), new(2)
    return all_gather_single(out, x, **call), [out], [x]


def all_gather_coalesced(rank, new, **call):
    outs, xs = [[new(2), new(5)] for _ in range(SIZE)], [new(2), new(5)]
    return dist.all_gather_coalesced(outs, xs, **call), [*itertools.chain(*outs)], xs


def gather(rank, new, **call):
    outs, x = [new(2) for _ in range(SIZE if rank == ROOT else 0)], new(2)
    return dist.gather(x, outs, ROOT, **call), outs, [x]


def scatter(rank, new, **call):
    out, xs = new(2), [new(2) for _ in range(SIZE if rank == ROOT else 0)]
    return dist.scatter(out, xs, ROOT, **call), [out], xs


def reduce_scatter(rank, new, **call):
    out, xs = new(2), [new(2) for _ in range(SIZE)]
    return dist.reduce_scatter(out, xs, **call), [out], []


def reduce_scatter_tensor(rank, new, **call):
    out, x = new(2), new(2 * SIZE)
    return reduce_scatter_single(out, x, **call), [out], [x]


def all_to_all_tensor(rank, new, **call):
    out, x = new(2 * SIZE), new(2 * SIZE)
    return dist.all_to_all_single(out, x, **call), [out], [x]


def all_to_all_uneven(rank, new, **call):
    sent = [(rank + 2 * peer) % 4 for peer in range(SIZE)]
    received = [(peer + 2 * rank) % 4 for peer in range(SIZE)]
    out, x = new(sum(received)), new(sum(sent))
    return dist.all_to_all_single(out, x, received, sent, **call), [out], [x]


def all_to_all_half_even(rank, new, **call):
    out, x = new(SIZE * (rank + 1)), new(6)
    return dist.all_to_all_single(out, x, None, [1, 2, 3], **call), [out], [x]


CASES = [
    all_reduce,
    all_reduce_coalesced,
    reduce,
    broadcast,
    all_gather,
    all_gather_tensor,
    all_gather_coalesced,
    gather,
    scatter,
    reduce_scatter,
    reduce_scatter_tensor,
    all_to_all_tensor,
    all_to_all_uneven,
    all_to_all_half_even,
]


class Maker:
    """Makes the same small whole numbers in any type and layout, so that every sum is exact."""

    def __init__(self, rank, dtype=torch.float32, columns=3, strided=False, requires_grad=False):
        self.random = torch.Generator().manual_seed(rank)
        self.dtype, self.columns = dtype, columns
        self.strided, self.requires_grad = strided, requires_grad
        self.gaps = []

    def __call__(self, rows):
        x = torch.randint(0, 9, (rows, self.columns), generator=self.random).to(self.dtype)
        if self.strided:
            whole = torch.full((2 * self.columns, rows), -1, dtype=self.dtype)
            self.gaps.append(whole[1::2])
            x = whole[::2].T.copy_(x)
        return x.requires_grad_(self.requires_grad)


def run(case, rank, new, group=None, async_op=False):
    work, outputs, inputs = case(rank, new, group=group, async_op=async_op)
    if async_op:
        work.wait()
    return outputs, inputs


def assert_same(actual, expected, what):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, msg=lambda text: f"{what}: {text}")


@on_ranks(SIZE)
def test_results_and_versions_are_gloos(rank):
    gloo = dist.new_group(backend="gloo")
    for case, columns in itertools.product(CASES, [1, 30_000]):
        expected = run(case, rank, Maker(rank, columns=columns), gloo)
        for async_op in [False, True]:
            what = f"{case.__name__}, {columns=}, {async_op=}"
            actual = run(case, rank, Maker(rank, columns=columns), async_op=async_op)
            assert_same(actual, expected, what)
            if case is not reduce_scatter:  # Gloo makes that of other calls, and not alike in all.
                pairs = zip(itertools.chain(*actual), itertools.chain(*expected), strict=True)
                assert all(bool(a._version) == bool(b._version) for a, b in pairs), what


@on_ranks(SIZE)
def test_every_type(rank):
    dtypes = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64, torch.float16]
    dtypes += [torch.bfloat16, torch.float64, torch.complex64, torch.complex128]
    for case, dtype in itertools.product(CASES, dtypes):
        expected = [[x.to(dtype) for x in xs] for xs in run(case, rank, Maker(rank))]
        assert_same(run(case, rank, Maker(rank, dtype)), expected, f"{case.__name__}, {dtype}")

    dtypes = [torch.bool, torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e5m2fnuz]
    for case, dtype in itertools.product(CASES, dtypes):
        if "reduce" not in case.__name__:
            expected = [x.to(dtype).float() for x in run(case, rank, Maker(rank))[0]]
            actual = [x.float() for x in run(case, rank, Maker(rank, dtype))[0]]
            assert_same(actual, expected, f"{case.__name__}, {dtype}")


@on_ranks(SIZE)
def test_strided_tensors_change_only_inside_their_views(rank):
    for case, async_op in itertools.product(CASES, [False, True]):
        new = Maker(rank, strided=True)
        actual = run(case, rank, new, async_op=async_op)
        assert_same(actual, run(case, rank, Maker(rank)), case.__name__)
        assert all((gap == -1).all() for gap in new.gaps), case.__name__


@on_ranks(SIZE)
def test_autograd_modes(rank):
    for case, strided in itertools.product(CASES, [False, True]):
        expected = run(case, rank, Maker(rank))
        actual = run(case, rank, Maker(rank, strided=strided, requires_grad=True))
        assert_same(actual, expected, case.__name__)
        with torch.inference_mode():
            actual = run(case, rank, Maker(rank, strided=strided), async_op=True)
        assert_same(actual, expected, case.__name__)


@on_ranks(SIZE)
def test_a_buffer_that_autograd_saved_may_be_broadcast(rank):
    for buffer in [torch.ones(4), torch.ones(8)[::2]]:
        weight = torch.ones(4, requires_grad=True)
        loss = (weight * buffer).sum()
        dist.broadcast(buffer, 0)
        loss.backward()
        assert weight.grad.tolist() == [1] * 4


@on_ranks(SIZE)
def test_futures_hold_the_outputs(rank):
    for case in CASES:
        work, outputs, _ = case(rank, Maker(rank), async_op=True)
        future = work if isinstance(work, torch.Future) else work.get_future()
        value = future.wait()
        if case is not reduce or rank == ROOT:
            assert [x.data_ptr() for x in value] == [x.data_ptr() for x in outputs], case.__name__
        assert_same(outputs, run(case, rank, Maker(rank))[0], case.__name__)


@on_ranks(SIZE)
def test_lists_of_unequal_tensors(rank):
    outs = [torch.empty(peer) for peer in range(SIZE)]
    dist.all_gather(outs, torch.full((rank,), float(rank)))
    assert [out.tolist() for out in outs] == [[], [1], [2, 2]]

    out = torch.empty(rank + 1)
    dist.reduce_scatter(out, [torch.full((peer + 1,), 1.0 + peer) for peer in range(SIZE)])
    assert out.tolist() == [SIZE * (rank + 1)] * (rank + 1)

    outs = [torch.empty(peer + rank) for peer in range(SIZE)]
    dist.all_to_all(outs, [torch.full((peer + rank,), 10.0 * rank + peer) for peer in range(SIZE)])
    assert [out.tolist() for out in outs] == [[10 * p + rank] * (p + rank) for p in range(SIZE)]


@on_ranks(SIZE)
def test_scalars_stacks_and_outputs_that_hold_the_input(rank):
    scalar = torch.tensor(rank + 1.0)
    outs = [torch.tensor(0.0) for _ in range(SIZE)]
    dist.all_gather(outs, scalar)
    assert [out.item() for out in outs] == [1, 2, 3]
    reduce_scatter_single(scalar, torch.arange(3.0))
    assert scalar.item() == SIZE * rank

    stack = torch.zeros(SIZE, 2, 2)
    stack[rank] = rank + 1
    all_gather_single(stack, stack[rank])
    assert stack[:, 1, 1].tolist() == [1, 2, 3]
    reduce_scatter_single(stack[rank], stack)
    assert stack[rank].tolist() == [[SIZE * (rank + 1)] * 2] * 2

    xs = [torch.full((2,), float(rank)) for _ in range(SIZE)]
    dist.all_gather(xs, xs[rank])
    dist.reduce_scatter(xs[rank], xs)
    assert xs[rank].tolist() == [SIZE * rank] * 2


@pytest.mark.skipif(torch.__version__ < (2, 16), reason="this torch does not pass the call on")
@on_ranks(SIZE)
def test_gather_into_one_tensor(rank):
    out = torch.empty(SIZE, 2) if rank == ROOT else None
    dist.gather_single(torch.full((2,), float(rank)), out, ROOT)
    assert out is None or out.tolist() == [[0, 0], [1, 1], [2, 2]]


@on_ranks(SIZE)
def test_objects(rank):
    everyone = [{"rank": peer, "text": "x" * 1000 * peer} for peer in range(SIZE)]
    got = [None] * SIZE
    dist.all_gather_object(got, everyone[rank])
    assert got == everyone

    got = [None] * SIZE if rank == ROOT else None
    dist.gather_object(everyone[rank], got, ROOT)
    assert got == (everyone if rank == ROOT else None)

    got = list(everyone) if rank == ROOT else [None] * SIZE
    dist.broadcast_object_list(got, ROOT)
    assert got == everyone

    got = [None]
    dist.scatter_object_list(got, everyone if rank == ROOT else None, ROOT)
    assert got == [everyone[rank]]


@on_ranks(SIZE)
def test_the_coalescing_manager(rank):
    cases = [all_reduce, all_gather_tensor, reduce_scatter_tensor, broadcast]
    for case, device, async_ops in itertools.product(cases, [None, "cpu"], [False, True]):
        device = device and torch.device(device)
        new = Maker(rank)
        with dist._coalescing_manager(device=device, async_ops=async_ops) as manager:
            actual = [case(rank, new, async_op=device is not None)[1] for _ in range(3)]
        manager.wait()
        new = Maker(rank)
        assert_same(actual, [run(case, rank, new)[0] for _ in range(3)], case.__name__)


@on_ranks(SIZE)
def test_functional_collectives(rank):
    def results(group):
        x = Maker(rank)(2 * SIZE)
        outputs = [
            functional.all_reduce(x, "max", group),
            functional.broadcast(x, ROOT, group),
            functional.all_gather_tensor(x, 1, group),
            functional.reduce_scatter_tensor(x, "sum", 0, group),
            functional.all_to_all_single(x, None, None, group),
            *functional.all_reduce_coalesced([x, x + 1], "sum", group),
            *functional.all_gather_into_tensor_coalesced([x, x + 1], group),
            *functional.reduce_scatter_tensor_coalesced([x, x + 1], "sum", [0, 0], group),
        ]
        return [output.tolist() for output in map(functional.wait_tensor, outputs)]

    assert results(dist.group.WORLD) == results(dist.new_group(backend="gloo"))
    assert torch._C._distributed_c10d._get_work_registry_size() == 0


@on_ranks(SIZE)
def test_the_short_forms_of_a_groups_methods(rank):
    def results(group):
        new = Maker(rank)
        x, y, z, out = new(2), new(2), new(2), new(2)
        gathered, at_root = [new(2) for _ in range(SIZE)], [new(2) for _ in range(SIZE)]
        group.allreduce(x).wait()
        group.allreduce([x], dist.ReduceOp.MAX).wait()
        group.allreduce(tensor=x, op=dist.ReduceOp.MIN).wait()
        group.broadcast(y, root=ROOT).wait()
        group.reduce(z, ROOT, dist.ReduceOp.MAX).wait()
        group.allgather(gathered, x + rank).wait()
        group.gather(at_root if rank == ROOT else [], x + rank, ROOT).wait()
        group.scatter(out, gathered if rank == ROOT else [], ROOT).wait()
        group.barrier().wait()
        return [x, y, out, *gathered, *at_root, z * (rank == ROOT)]

    assert_same(results(dist.group.WORLD), results(dist.new_group(backend="gloo")), "short forms")


@on_ranks(1)
def test_a_world_of_one(rank):
    x = torch.arange(4.0)
    dist.all_reduce(x, dist.ReduceOp.AVG, async_op=True).get_future().wait()
    out = torch.empty(4)
    all_gather_single(out, x)
    dist.monitored_barrier()
    assert out.tolist() == [0, 1, 2, 3]
