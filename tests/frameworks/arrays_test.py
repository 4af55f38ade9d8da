"""PyTorch's and JAX's arrays in rankfold's own calls."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest
import torch

import rankfold

DTYPES = [
    torch.bool,
    torch.uint8,
    torch.int16,
    torch.int64,
    torch.float16,
    torch.bfloat16,
    torch.float64,
    torch.float8_e4m3fn,
    torch.float8_e5m2,
    torch.complex64,
]


@pytest.fixture
def comm():
    with rankfold.Communicator.from_id(rankfold.unique_id(), 0, 1) as alone:
        yield alone


@pytest.mark.parametrize("dtype", DTYPES)
def test_tensors_come_back_as_tensors_and_are_written_in_place(comm, dtype):
    x = torch.arange(6).reshape(2, 3).to(dtype)
    result = comm.all_reduce(x.t())
    assert (type(result), result.dtype, result.tolist()) == (torch.Tensor, dtype, x.t().tolist())
    table = torch.zeros(4, 3).to(dtype)
    rankfold.scatter_rows(table[::2], torch.tensor([1, 0], dtype=torch.int16), x, "add")
    assert table[::2].tolist() == x.tolist()[::-1]


def test_each_kind_of_float_is_told_from_the_others(comm):
    for dtype in filter(lambda each: each.is_floating_point, DTYPES):
        x = torch.tensor([0.5, 3.0]).to(dtype)
        assert comm.all_reduce(x, "premul_sum", scale=4.0).tolist() == [2, 12]


def test_lazy_views_give_their_values_and_cannot_be_written(comm):
    conjugate = torch.tensor([1 + 2j]).conj()
    for view in (conjugate, conjugate.imag):
        assert comm.all_reduce(view).tolist() == view.tolist()
        with pytest.raises(rankfold.InvalidArgumentError, match="read-only"):
            comm.all_reduce(view, out=view)


def test_parameters_argmax_and_shared_tensors(comm):
    weight = torch.nn.Parameter(torch.tensor([1.0, 4, 3, 2]))
    values, places = rankfold.max_pool(weight, 2, return_indices=True)
    assert (values.tolist(), values.requires_grad, places.dtype) == ([4, 3], False, torch.int64)
    comm.broadcast(np.zeros(4, np.float32), out=weight)
    assert not weight.any()
    shared = rankfold.shared_empty((2, 3), torch.bfloat16).fill_(2)
    assert comm.all_reduce(shared, out=shared).tolist() == [[2] * 3] * 2


@pytest.mark.parametrize("tensor", [torch.ones(2).to_sparse(), torch.ones(2, device="meta")])
def test_tensors_without_dense_host_memory_are_refused(comm, tensor):
    with pytest.raises(rankfold.InvalidArgumentError, match="no dense array on the host"):
        comm.all_reduce(tensor)


def test_jax_arrays_cross_without_copies_and_are_never_written():
    pytest.importorskip("jaxlib")
    # JAX starts threads, and other tests fork this process.
    script = textwrap.dedent("""
        import jax, jax.numpy as jnp, numpy as np, rankfold
        from rankfold import _arrays

        comm = rankfold.init()
        for dtype in (jnp.float32, jnp.bfloat16, jnp.float8_e4m3fn, jnp.int32):
            x = jnp.arange(256).astype(dtype)
            for result in (comm.all_reduce(x), comm.all_gather(x, async_op=True).wait()):
                assert isinstance(result, jax.Array) and result.dtype == dtype
                assert (result == x).all()
            assert _arrays.adapt(x, "x", 0, None)[0].ctypes.data == x.unsafe_buffer_pointer()
            room = _arrays.empty(x, x.shape, np.dtype(dtype))
            assert _arrays.as_kind_of(x, room).unsafe_buffer_pointer() == room.ctypes.data
        assert rankfold.gather(x, jnp.array([-1])).tolist() == [255]
        assert rankfold.max_pool(x, "global", return_indices=True)[1].tolist() == [255]
        try:
            comm.all_reduce(x, out=x)
        except rankfold.InvalidArgumentError as error:
            print(error)
    """)
    job = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert "read-only" in job.stdout, job.stderr
