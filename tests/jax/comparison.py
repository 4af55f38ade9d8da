"""Runs a function on XLA, and its text on rankfold."""

import concurrent.futures

import jax
import numpy as np

import rankfold


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype)


def generic_text(lowered):
    return lowered.compiler_ir().operation.get_asm(print_generic_op_form=True)


def run_on_threads(text, *arrays):
    """Spares the start of processes."""
    program = rankfold.hlo.Program(text)
    if program.ranks == 1:
        return program.bind()(*arrays)
    unique_id = rankfold.unique_id()

    def run(rank):
        with rankfold.Communicator.from_id(unique_id, rank, program.ranks, timeout=60) as comm:
            return rankfold.hlo.run(text, *arrays, comm=comm)

    with concurrent.futures.ThreadPoolExecutor(program.ranks) as pool:
        first, *_ = pool.map(run, range(program.ranks))
    return first


def assert_agree(found, expected, tolerance=0):
    assert len(found) == len(expected)
    for index, (ours, theirs) in enumerate(zip(found, map(np.asarray, expected), strict=True)):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if jax.numpy.issubdtype(ours.dtype, jax.numpy.inexact):
            wide = np.complex128 if ours.dtype.kind == "c" else np.float64
            np.testing.assert_allclose(
                ours.astype(wide), theirs.astype(wide), tolerance, tolerance, err_msg=f"#{index}"
            )
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=f"#{index}")


def compare(function, *arrays, tolerance=0, run=run_on_threads):
    """In both syntaxes, and with locations."""
    lowered = jax.jit(function, keep_unused=True).lower(*arrays)
    expected = jax.tree.leaves(lowered.compile()(*arrays))
    inputs = jax.tree.leaves(arrays)
    assert_agree(run(lowered.as_text(debug_info=True), *inputs), expected, tolerance)
    assert_agree(run_on_threads(generic_text(lowered), *inputs), expected, tolerance)
    return lowered.as_text()
