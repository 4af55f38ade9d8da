"""Single ops, on random shapes and on the values at which they go wrong."""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from comparison import compare, normal

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
SMALL_FLOATS = [
    *(jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.float8_e4m3, jnp.float8_e3m4),
    *(jnp.float8_e4m3fnuz, jnp.float8_e5m2fnuz, jnp.float8_e4m3b11fnuz),
]
SPECIAL = [0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 1e-3, 0.999, 7, -30, 100, np.inf, -np.inf]


def all_pairs(values, dtype):
    return [each.astype(dtype).ravel() for each in np.meshgrid(values, values)]


def compare_all(cases, **options):
    """As one program, since XLA takes long to start on each."""
    functions, arrays = zip(*cases, strict=True)
    compare(
        lambda all: [f(*each) for f, each in zip(functions, all, strict=True)], arrays, **options
    )


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(dtype):
    limits = np.iinfo(dtype)
    values = np.array([0, 1, 2, 3, 7, 8, limits.bits - 1, limits.bits, 100, -1, -2, -7]).astype(
        dtype
    )
    values = np.append(values, np.array([limits.min, limits.max], dtype))
    binary = "add sub mul div rem max min bitwise_and bitwise_or bitwise_xor shift_left "
    binary += "shift_right_logical shift_right_arithmetic eq ne lt le gt ge"
    unary = "neg sign bitwise_not population_count clz" + (" abs" if limits.min else "")
    compare(
        lambda a, b: (
            [getattr(lax, name)(a, b) for name in binary.split()],
            [getattr(lax, name)(a) for name in unary.split()],
            [a.astype(to) for to in (*INTEGERS, bool, np.float16, np.float32, np.complex128)],
            lax.clamp(dtype(2), a, b),
        ),
        *all_pairs(values, dtype),
    )


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(np.float64, 1e-13), (np.float32, 2e-6), (np.float16, 2e-3), (jnp.bfloat16, 1e-2)],
)
def test_floats(dtype, tolerance):
    binary = "add sub mul div rem max min pow atan2 eq ne lt le gt ge"
    unary = "neg abs sign floor ceil round is_finite exp expm1 log log1p tanh sqrt rsqrt cbrt sin "
    unary += "cos tan erf erfc erf_inv square asin acos atan asinh acosh atanh"
    compare(
        lambda a, b: (
            [getattr(lax, name)(a, b) for name in binary.split()],
            [getattr(lax, name)(a) for name in unary.split()],
            lax.round(a, lax.RoundingMethod.TO_NEAREST_EVEN),
            [(a * 1e4).astype(to) for to in (*INTEGERS, bool)] if dtype == np.float64 else [],
            jnp.sort(a),
        ),
        *all_pairs(np.array([*SPECIAL, np.nan]), dtype),
        tolerance=tolerance,
    )


def test_complex_numbers_and_booleans():
    a, b = (normal(50, seed=n) + 1j * normal(50, seed=n + 2) for n in (0, 1))
    unary = "neg abs sign exp expm1 log log1p tanh sqrt rsqrt sin cos real imag conj"
    compare(
        lambda a, b, p, q: (
            [a + b, a - b, a * b, a / b, a**b, a == b, a.astype(np.complex128), a @ b],
            [getattr(lax, name)(a) for name in unary.split()],
            [p & q, p | q, p ^ q, ~p, p < q, lax.max(p, q), jnp.where(p, a, b), p.all(), q.any()],
        ),
        *(a, b, a.real > 0, b.real > 0),
        tolerance=1e-5,
    )


def test_rounding_to_narrow_floats():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        values = halves.astype(np.float32) * np.float32(1 + 2**-11)
    narrow = (np.float16, jnp.bfloat16, *SMALL_FLOATS)
    compare(
        lambda x, halves: (
            [x.astype(to) for to in narrow],
            [halves.astype(to).astype(np.float32) for to in SMALL_FLOATS],
            [lax.reduce_precision(x, *bits) for bits in ((5, 10), (4, 3), (8, 7), (2, 0))],
            lax.bitcast_convert_type(x, np.uint8),
            lax.bitcast_convert_type(halves.reshape(-1, 2), np.uint32),
        ),
        values,
        halves,
    )


def random_indexing(random):
    """Dimension numbers that suit both gather and scatter, with indices that reach too far."""
    shape = random.integers(1, 6, random.integers(1, 5))
    roles = random.choice(["window", "window", "collapsed", "batching"], len(shape))
    collapsed, batching = (np.flatnonzero(roles == role) for role in ("collapsed", "batching"))
    moving = random.permutation(np.flatnonzero(roles != "batching"))
    moving = moving[: random.integers(0, len(moving) + 1)]
    batch = [*shape[batching], *random.integers(1, 4, random.integers(0, 3))]
    order = random.permutation(len(batch))
    batch = [batch[dim] for dim in order]
    sizes = [
        (size if random.random() < 0.5 else random.integers(1, size + 1)) if role == "window" else 1
        for size, role in zip(shape, roles, strict=True)
    ]
    spanned = [size for size, role in zip(sizes, roles, strict=True) if role == "window"]
    window_dims = np.sort(random.permutation(len(batch) + len(spanned))[: len(spanned)])
    windowed = list(batch)
    for dim, size in zip(window_dims, spanned, strict=True):
        windowed.insert(dim, size)
    fields = window_dims, collapsed, moving, batching, np.argsort(order)[: len(batching)]
    indices = random.integers(-1, 6, (*batch, len(moving)))
    return shape, [tuple(map(int, each)) for each in fields], sizes, indices, windowed


def test_random_gathers():
    random, cases = np.random.default_rng(1), []
    for case in range(60):
        shape, fields, sizes, indices, _ = random_indexing(random)
        numbers = lax.GatherDimensionNumbers(*fields)

        def gather(x, indices, numbers=numbers, sizes=sizes, is_view=case % 3 == 0):
            x = lax.rev(x, [0]) if is_view else x
            return lax.gather(x, indices, numbers, sizes, mode="promise_in_bounds")

        dtype = [np.float32, np.int8, np.complex128, jnp.bfloat16][case % 4]
        x = random.integers(0, 100, shape).astype(dtype)
        cases.append((gather, (x, indices.astype([np.int32, np.int64, np.uint8][case % 3]))))
    compare_all(cases)


def test_random_scatters():
    random, cases = np.random.default_rng(2), []
    scatters = [lax.scatter_add, lax.scatter_mul, lax.scatter_min, lax.scatter_max, lax.scatter_sub]
    for case in range(60):
        shape, fields, sizes, indices, windowed = random_indexing(random)
        # XLA drops a window that is partly outside, and the specification only that part.
        last = np.array([shape[dim] - sizes[dim] for dim in fields[2]], int)
        indices = np.where(indices == 5, 99, np.clip(indices, 0, last))
        numbers = lax.ScatterDimensionNumbers(*fields)
        scatter = functools.partial(scatters[case % 5], dimension_numbers=numbers, mode="drop")
        dtype = [np.int32, np.float64, np.uint8][case % 3]
        x, updates = (random.integers(1, 4, each).astype(dtype) for each in (shape, windowed))
        cases.append((scatter, (x, indices, updates)))
    compare_all(cases)


def test_random_windows_and_their_gradients():
    random, cases = np.random.default_rng(3), []
    for case in range(36):
        rank = random.integers(1, 5)
        shape = random.integers(4, 8, rank)
        is_active = random.random(rank) < 0.6
        sizes, strides, dilations, base = (
            np.where(is_active, random.integers(1, most + 1, rank), 1).tolist()
            for most in (3, 3, 2, 2 if case % 4 == 0 else 1)
        )
        padding = (random.integers(0, 3, (rank, 2)) * is_active[:, None]).tolist()
        initial, op = [(-np.inf, lax.max), (0.0, lax.add), (np.inf, lax.min)][case % 3]
        pool = functools.partial(
            lax.reduce_window, init_value=initial, computation=op, window_dimensions=sizes,
            window_strides=strides, padding=padding,
        )  # fmt: skip
        dilated = functools.partial(pool, base_dilation=base, window_dilation=dilations)
        x = random.integers(0, 9, shape).astype(np.float32)
        cases += [(dilated, (x,)), (jax.grad(lambda x, pool=pool: pool(x).sum()), (x,))]
    compare_all(cases)


def test_reductions_and_running_totals():
    def reduce(x):
        subsets = [dims for n in range(4) for dims in itertools.combinations(range(3), n)]
        return (
            [(x.sum(dims), x.T.max(dims), (x > -90).all(dims)) for dims in subsets],
            [(x.argmax(dim), x.argmin(dim), jnp.argsort(x, dim)) for dim in range(3)],
            [lax.cumsum(x, dim, reverse) for dim in range(3) for reverse in (False, True)],
            lax.cummax(x, 1),
            lax.top_k(x, 3),
        )

    compare(reduce, np.random.default_rng(4).integers(-99, 99, (3, 131, 70)).astype(np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, jnp.bfloat16, np.int8, np.complex64])
def test_products(dtype):
    forms = (
        "ab,bc->ac ba,bc->ac ab,cb->ca zab,zbc->zac azb,cbz->zca abc,bcd->ad a,a-> ab,b->a a,b->ab"
    )
    sizes = {"a": 5, "b": 7, "c": 3, "d": 2, "z": 4}
    random, cases = np.random.default_rng(5), []
    for form in forms.split():
        shapes = [[sizes[dim] for dim in side] for side in form.split("->")[0].split(",")]
        left, right = (random.integers(-3, 4, shape).astype(dtype) for shape in shapes)
        cases.append((functools.partial(jnp.einsum, form), (left, right)))
    x = random.integers(-3, 4, (9, 12)).astype(dtype)
    cases.append((lambda x: (x[1:8, :7] @ x[::-1, ::2][:7], x[:, :0] @ x[:0]), (x,)))
    cases.append((lambda x: (x[:, 2] @ x, x[:, :9].T @ x[:, 3], x[4] @ x.T, x @ x[0]), (x,)))
    compare_all(cases)


def test_shapes_slices_and_control_flow():
    def rearrange(x, n):
        turned = x.transpose(2, 0, 1)
        return (
            turned.reshape(-1, 5),
            turned.reshape(2, 20, 15) + 1,
            x[::-1, 1:4, 3:37:3].reshape(-1),
            lax.pad(turned, np.float32(9), [(-3, 2, 1), (2, -1, 0), (-7, -3, 3)]),
            jnp.concatenate([x, x[:, :0], -x[:, 2:]], 1),
            jnp.broadcast_to(x[:, :1], (2, 3, 200, 40)) * jnp.arange(200)[:, None],
            lax.dynamic_slice(x, (n, n - 9, n * 20), (2, 2, 7), allow_negative_indices=False),
            lax.dynamic_update_slice(x, x[1:, 1:, 5:9], (n, 0, n)) + x,
            [
                lax.switch(n + k, [jnp.negative, jnp.square, lambda y: y + x], x)
                for k in (-9, -2, 5)
            ],
            lax.while_loop(lambda y: y.sum() < 1e7, lambda y: y.at[0].mul(3) + x, x),
            lax.scan(lambda total, row: (total + row, total * row), x[0], x),
            jax.random.bits(jax.random.key(n), (5, 3)),
        )

    compare(rearrange, np.arange(600, dtype=np.float32).reshape(3, 5, 40), np.int64(3))
