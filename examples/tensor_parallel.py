"""A tensor-parallel MLP that JAX writes and rankfold runs, on 4 processes. It needs JAX."""

from typing import Any

import jax
import numpy as np

import rankfold


def make_mlp(mesh: Any) -> Any:
    """Each rank has some columns of the first matrix, and those rows of the second."""

    def layers(x: Any, up: Any, down: Any) -> Any:
        return jax.lax.psum(jax.nn.gelu(x @ up) @ down, "model")

    shardings = jax.P(), jax.P(None, "model"), jax.P("model", None)
    return jax.jit(jax.shard_map(layers, mesh=mesh, in_specs=shardings, out_specs=jax.P()))


def make_inputs(tokens: int, width: int) -> list[Any]:
    random = np.random.default_rng(0)
    shapes = (tokens, width), (width, 4 * width), (4 * width, width)
    return [random.normal(0, width**-0.5, shape).astype(np.float32) for shape in shapes]


def main() -> None:
    inputs = make_inputs(tokens=64, width=256)
    # Printing the program takes no devices.
    mlp = make_mlp(jax.sharding.AbstractMesh((4,), ("model",)))
    text = mlp.trace(*inputs).lower(lowering_platforms=("cpu",)).as_text()

    (result,) = rankfold.hlo.run(text, *inputs)

    x, up, down = inputs
    np.testing.assert_allclose(result, jax.nn.gelu(x @ up) @ down, atol=1e-5)
    print(f"4 ranks gave {result.dtype}{list(result.shape)}, as one process does")


if __name__ == "__main__":
    main()
