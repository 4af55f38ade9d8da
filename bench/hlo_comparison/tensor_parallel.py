"""examples/tensor_parallel.py beside XLA's CPU runtime. Each side is timed in new processes."""

import os
import pickle
import runpy
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import rankfold

HEADER = ("Ranks", "Tokens", "Width", "XLA, ms", "rankfold, ms", "Ratio")

_EXAMPLE = Path(__file__).parents[2] / "examples" / "tensor_parallel.py"
# XLA gets the best of these, case by case.
_XLA_SETTINGS = ("", "--xla_cpu_multi_thread_eigen=false")

Shape = tuple[int, int]


def _median_seconds(call: Callable[[], object], calls: int) -> float:
    seconds = []
    for _ in range(calls + 2):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds[2:]))


def _count_calls(shape: Shape, budget: float) -> int:
    tokens, width = shape
    return int(np.clip(budget * 1e11 / (16 * max(tokens, 32) * width**2), 3, 500))


def _time_xla(ranks: int, shapes: list[Shape], budget: float) -> list[tuple[float, Any, Any, str]]:
    """For each shape: the time, the inputs, the result and the program."""
    import jax

    example = runpy.run_path(str(_EXAMPLE))
    mlp = example["make_mlp"](jax.sharding.Mesh(np.array(jax.devices()[:ranks]), ("model",)))
    outcomes = []
    for shape in shapes:
        inputs = example["make_inputs"](*shape)
        lowered = mlp.lower(*inputs)
        compiled = lowered.compile()
        placed = jax.device_put(tuple(inputs), compiled.input_shardings[0])

        def call(compiled: Any = compiled, placed: Any = placed) -> Any:
            return compiled(*placed).block_until_ready()

        seconds = _median_seconds(call, _count_calls(shape, budget))
        outcomes.append((seconds, inputs, np.asarray(call()), lowered.as_text()))
    return outcomes


def _run_xla(setting: str, ranks: int, shapes: list[Shape], budget: float) -> Any:
    environment = {"XLA_FLAGS": setting, "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(ranks)}
    job = subprocess.run(
        [sys.executable, __file__],
        input=pickle.dumps((ranks, shapes, budget)),
        stdout=subprocess.PIPE,
        env=os.environ | environment,
        timeout=600,
        check=True,
    )
    return pickle.loads(job.stdout)


def _time_rankfold(
    comm: rankfold.Communicator, text: str, inputs: list[Any], calls: int
) -> tuple[float, Any]:
    runner = rankfold.hlo.Program(text).bind(comm)
    return _median_seconds(lambda: runner(*inputs), calls), runner(*inputs)[0]


def measure(ranks: int, shapes: list[Shape], rounds: int, budget: float) -> Iterator[list[str]]:
    theirs = np.empty((rounds, len(_XLA_SETTINGS), len(shapes)))
    ours = np.empty((rounds, len(shapes)))
    for turn in range(rounds):
        for index, setting in enumerate(_XLA_SETTINGS):
            outcomes = _run_xla(setting, ranks, shapes, budget)
            theirs[turn, index] = [outcome[0] for outcome in outcomes]
        for index, (_, inputs, expected, text) in enumerate(outcomes):
            arguments = text, inputs, _count_calls(shapes[index], budget)
            by_rank = rankfold.spawn(_time_rankfold, ranks, arguments, timeout=600)
            np.testing.assert_allclose(by_rank[0][1], expected, atol=1e-4)
            ours[turn, index] = max(seconds for seconds, _ in by_rank)
    best = np.median(theirs, 0).min(0)
    for shape, xla, own in zip(shapes, best, np.median(ours, 0), strict=True):
        times = f"{xla * 1e3:.3g}", f"{own * 1e3:.3g}", f"{own / xla:.2f}"
        yield [str(ranks), *map(str, shape), *times]


if __name__ == "__main__":
    sys.stdout.buffer.write(pickle.dumps(_time_xla(*pickle.load(sys.stdin.buffer))))
