#!/usr/bin/env python3
"""Times tiny calls from Python. In a world of one nothing waits, so each time is an upper bound on
what Python adds to the C call.
"""

import statistics
import timeit

import numpy as np

import rankfold

CALLS = (
    "comm.barrier()",
    "comm.all_reduce(x, out=x)",
    "comm.all_reduce(x, out=y)",
    "comm.all_reduce(x)",
    "comm.all_gather(x)",
    "comm.all_reduce(x, out=x, async_op=True).wait()",
    "rankfold.gather(x, indices)",
    "rankfold.scatter_rows(x, indices, y, 'max')",
)
ROUNDS = 15
REPEATS = 5000


def main() -> None:
    names = {
        "rankfold": rankfold,
        "comm": rankfold.Communicator.from_id(rankfold.unique_id(), 0, 1),
        "x": np.ones(2, np.float32),
        "y": np.ones(2, np.float32),
        "indices": np.zeros(2, np.int64),
    }
    timers = [timeit.Timer(call, globals=names) for call in CALLS]
    rounds = [[timer.timeit(REPEATS) / REPEATS for timer in timers] for _ in range(ROUNDS)]
    for call, seconds in zip(CALLS, zip(*rounds, strict=True), strict=True):
        print(f"{call:<50}{statistics.median(seconds) * 1e6:6.2f} µs")


if __name__ == "__main__":
    main()
