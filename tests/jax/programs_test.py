"""Whole programs on 4 ranks, with Shardy and with the calls that came before it."""

import functools
import runpy
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P, lax

import rankfold
from comparison import assert_agree, compare, normal, run_on_threads

ROOT = Path(__file__).parents[2]
LINE = jax.sharding.Mesh(np.array(jax.devices()), ("x",))
SQUARE = jax.sharding.Mesh(np.array(jax.devices()).reshape(2, 2), ("x", "y"))


@pytest.fixture(params=[True, False], ids=["shardy", "gspmd"])
def either_partitioner(request):
    jax.config.update("jax_use_shardy_partitioner", request.param)
    yield
    jax.config.update("jax_use_shardy_partitioner", True)


both = pytest.mark.usefixtures("either_partitioner")


def manual(mesh, ins, outs, **options):
    return functools.partial(jax.shard_map, mesh=mesh, in_specs=ins, out_specs=outs, **options)


@manual(SQUARE, (P("x"), P(None, "y"), P("y")), P("x"))
def layers(x, up, down):
    return lax.psum(jax.nn.gelu(x @ up) @ down, "y")


@both
def test_tensor_parallel_layers_on_processes():
    arrays = normal(6, 16), normal(16, 40), normal(40, 12)
    text = compare(layers, *arrays, tolerance=1e-4, run=rankfold.hlo.run)
    assert ("sdy.manual_computation" in text) != ("@SPMDFullToShardShape" in text)
    assert rankfold.hlo.Program(text).notes == []


@both
def test_a_training_step():
    def loss(weights, x, labels):
        logits = jax.nn.log_softmax(layers(x, *weights))
        return -jnp.take_along_axis(logits, labels[:, None], 1).mean()

    def step(weights, x, labels):
        value, gradients = jax.value_and_grad(loss)(weights, x, labels)
        return value, jax.tree.map(lambda w, g: w - 0.1 * g, weights, gradients)

    weights = normal(16, 40) / 4, normal(40, 12) / 4
    text = compare(step, weights, normal(6, 16), np.arange(6) * 2, tolerance=1e-4)
    assert "runs unpartitioned" in rankfold.hlo.Program(text).notes[0]


@both
def test_a_sharded_embedding_and_its_gradient():
    @manual(LINE, (P("x"), P("x")), P("x"))
    def look_up(shard, ids):
        local = lax.all_gather(ids, "x", tiled=True) - lax.axis_index("x") * len(shard)
        rows = shard.at[local].get(mode="fill", fill_value=0, wrap_negative_indices=False)
        return lax.psum_scatter(rows, "x", tiled=True)

    def both_ways(table, ids, upstream):
        rows, pull_back = jax.vjp(lambda each: look_up(each, ids), table)
        return rows, pull_back(upstream)

    ids = np.random.default_rng(0).integers(0, 40, (8, 5), np.int32)
    compare(both_ways, normal(40, 7), ids, normal(8, 5, 7), tolerance=1e-5)


@both
def test_expert_routing():
    @manual(LINE, (P("x"), P(), P("x")), (P("x"), P("x")))
    def route(tokens, router, expert):
        gates, choices = lax.top_k(jax.nn.softmax(tokens @ router), 2)
        flat = choices.reshape(-1)
        places = (jnp.cumsum(jax.nn.one_hot(flat, 4, dtype=jnp.int32), 0) - 1)[jnp.arange(12), flat]
        sent = jnp.zeros((4, 4, 8), tokens.dtype)
        sent = sent.at[flat, places].set(jnp.repeat(tokens, 2, 0), mode="drop")
        answers = lax.all_to_all(jnp.tanh(lax.all_to_all(sent, "x", 0, 1) @ expert[0]), "x", 1, 0)
        found = answers.at[flat, places].get(mode="fill", fill_value=0).reshape(6, 2, 8)
        return (found * gates[..., None]).sum(1), jnp.argsort(flat) + jnp.argmax(tokens)

    compare(route, normal(24, 8), normal(8, 4), normal(4, 8, 8), tolerance=1e-5)


@both
def test_a_ring_in_a_loop():
    @manual(LINE, (P("x"), P(None, "x")), P(None, "x"))
    def multiply(rows, columns):
        def step(turn, state):
            rows, product = state
            start = (lax.axis_index("x") - turn) % 4 * len(rows)
            product = lax.dynamic_update_slice_in_dim(product, rows @ columns, start, 0)
            return lax.ppermute(rows, "x", [(n, (n + 1) % 4) for n in range(4)]), product

        product = lax.pcast(jnp.zeros((8, 3), rows.dtype), "x", to="varying")
        return lax.fori_loop(0, 4, step, (rows, product))[1]

    compare(multiply, normal(8, 5), normal(5, 12), tolerance=1e-5)


@both
def test_pooling_with_a_halo_and_its_gradient():
    @manual(SQUARE, P("x", "y"), P("x", "y"))
    def pool(images):
        halo = lax.ppermute(images[:, :1], "y", [(1, 0)])
        joined = jnp.concatenate([images, halo], 1)
        edges = ((0, 0), (0, 0), (1, 1), (0, 0))
        largest = lax.reduce_window(joined, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), edges)
        return largest + lax.reduce_window(joined, 0.0, lax.add, (1, 3, 3, 1), (1, 2, 2, 1), edges)

    function = jax.value_and_grad(lambda images: (pool(images) ** 2).sum())
    compare(lambda x: (pool(x), function(x)), normal(4, 12, 9, 3), tolerance=1e-4)


# The wide shape sends each piece where it lies, and the narrow one is rearranged.
@pytest.mark.parametrize("width", [4, 32768])
@pytest.mark.parametrize("axes", ["x", ("y", "x")])
def test_collectives_along_every_dimension(width, axes):
    @manual(SQUARE, P(("x", "y")), P(("x", "y")), check_vma=False)
    def exchange(x):
        dims = range(3)
        return (
            [lax.all_gather(x, axes, axis=dim, tiled=True) for dim in dims],
            [lax.psum_scatter(x, axes, scatter_dimension=dim, tiled=True) for dim in dims],
            [lax.all_to_all(x, axes, split, join, tiled=True) for split in dims for join in dims],
            lax.pmin(x.T, axes),
            lax.pmax(x.astype(jnp.uint8), axes),
        )

    compare(exchange, np.random.default_rng(0).integers(0, 200, (16, 4, width), np.int32))


@both
def test_axes_that_are_left_to_the_compiler_or_nested():
    def inner(x):
        return lax.psum(x, "y") + lax.axis_index("y")

    @manual(SQUARE, P("x"), P("x"), axis_names={"x"})
    def outer(x):
        nested = jax.shard_map(
            inner, in_specs=P(None, "y"), out_specs=P(None, "y"), axis_names={"y"}
        )
        return nested(x) * lax.psum(x, "x")

    text = compare(outer, normal(4, 6), tolerance=1e-6)
    assert "part of its partitioning" in rankfold.hlo.Program(text).notes[0]


@both
def test_pmap():
    function = jax.pmap(lambda x: x / lax.psum(x, "i", axis_index_groups=[[3, 0], [1, 2]]), "i")
    x = normal(4, 5)
    assert_agree(run_on_threads(function.lower(x).as_text(), x), [function(x)], 1e-6)


def test_terms_that_are_not_yet_summed():
    mesh = jax.make_mesh((2, 2), ("x", "y"))
    terms = manual(mesh, P("x", "y"), P("x", unreduced={"y"}))(
        lambda x: lax.pcast(x, "y", to="unreduced")
    )
    with jax.set_mesh(mesh):
        x = jax.device_put(normal(4, 6), P("x", "y"))
        compare(lambda x: jax.reshard(terms(x), P()), x)


def test_a_program_for_the_compiler_runs_on_one_rank(caplog):
    rows = jax.NamedSharding(LINE, P("x"))
    x = normal(8, 8)
    text = jax.jit(lambda x: x @ x, in_shardings=rows).lower(x).as_text()
    assert rankfold.hlo.Program(text).ranks == 1
    assert_agree(rankfold.hlo.run(text, x), [x @ x], 1e-5)
    assert "leaves its 4 partitions to the compiler" in caplog.text


def test_an_unsupported_op_is_named_but_the_rest_is_lowered():
    @manual(LINE, P("x"), P())
    def convolve(x):
        return lax.psum(jnp.convolve(x, x), "x")

    text = jax.jit(convolve).lower(normal(8)).as_text()
    with pytest.raises(rankfold.UnsupportedError, match=r"stablehlo\.convolution is not supported"):
        rankfold.hlo.run(text, normal(8))
    report = rankfold.hlo.lower(text)
    assert [each["op"] for each in report["collectives"]] == ["all_reduce"]
    assert "stablehlo.convolution" in report["notes"][-1]


def test_the_example():
    runpy.run_path(str(ROOT / "examples" / "tensor_parallel.py"), run_name="__main__")


def test_the_benchmark_runs():
    command = [sys.executable, ROOT / "bench" / "compare_hlo.py", "--quick"]
    output = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    assert all(word in output for word in ("MB/s", "all_to_all", "XLA"))
