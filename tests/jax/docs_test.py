"""The snippet of docs/ that needs JAX."""

import jax
import numpy as np
from manual import run, snippet

import rankfold.hlo


def test_running_what_jax_prints():
    x, w = np.ones((2, 3), np.float32), np.ones((3, 4), np.float32)
    names = run(snippet("hlo.md", "as_text"), jax=jax, rankfold=rankfold, f=jax.numpy.dot, x=x, w=w)
    assert np.array_equal(names["y"], x @ w)
