"""The Python snippets that need only NumPy. tests/frameworks and tests/jax have the others."""

import subprocess
import sys

import numpy as np
from manual import run, snippet

import rankfold


def on_two_ranks(*pieces):
    command = [
        "rankfold",
        "run",
        "-n",
        "2",
        "--keep-going",
        sys.executable,
        "-c",
        "\n".join(pieces),
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_collectives_requests_and_recovery():
    job = on_two_ranks(
        snippet("python.md", "rankfold.init()"),
        "assert (y == 0.5).all() and (x == 1).all()",
        "gradient, compute = x, lambda: None",
        snippet("python.md", "async_op=True"),
        "assert (gradient == 2).all()",
        "if comm.rank == 1: raise SystemExit",
        snippet("python.md", "PeerLostError"),
        "print(comm.size)",
    )
    assert (job.returncode, job.stdout.replace(",", "")) == (0, "lost (1)\n1\n"), job.stderr


def test_a_sharded_table():
    job = on_two_ranks(
        "import numpy as np, rankfold",
        "ids, rate, gradient = np.array([7, 400_000]), 0.5, np.ones((2, 64), np.float32)",
        snippet("sharded.md", "rankfold.ShardedTable"),
        "assert rows.shape == (2, 64) and (table.gather(ids) == -1).all()",
    )
    assert job.returncode == 0, job.stderr


def test_spawn():
    code = snippet("python.md", "rankfold.spawn").replace("rankfold.spawn", "sums = rankfold.spawn")
    assert np.array_equal(run(code, np=np, rankfold=rankfold)["sums"], [[60]] * 4)


def test_the_indexed_kernels_take_the_arguments_that_are_shown():
    indexed, pool = snippet("python.md", "rankfold.max_pool").split("rankfold.max_pool")
    x, table = np.ones((2, 1), np.float32), np.zeros((2, 1), np.float32)
    names = {"x": x, "updates": x, "src": x, "indices": np.ones(x.shape, int), "table": table}
    run(indexed, rankfold=rankfold, **names)
    assert table.tolist() == [[0], [1]]
    image = np.arange(4, dtype=np.float32).reshape(1, 1, 4)
    names = run(f"pooled = rankfold.max_pool{pool}", rankfold=rankfold, x=image, window=2)
    assert names["pooled"].tolist() == [[[1, 3]]]
