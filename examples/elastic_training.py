"""Fits a line by data-parallel gradient descent, and carries on when a rank dies.

rankfold run -n 4 -- python elastic_training.py
rankfold run -n 4 --keep-going -- python elastic_training.py 2     # Rank 2 is killed at step 20.
"""

import signal
import sys

import numpy as np
from numpy.typing import NDArray

import rankfold

STEPS = 200
X = np.linspace(-1, 1, 1200)
Y = 3 * X + 1


def train(comm: rankfold.Communicator, weights: NDArray[np.float64]) -> None:
    """One step, with the samples shared among the ranks there are now."""
    x, y = X[comm.rank :: comm.size], Y[comm.rank :: comm.size]
    error = weights[0] * x + weights[1] - y
    weights -= comm.all_reduce(np.array([error @ x, error.sum()])) / len(X)


def main() -> None:
    comm = rankfold.init()
    doomed = str(comm.rank) in sys.argv[1:]

    step, weights = 0, np.zeros(2)
    while step < STEPS:
        if doomed and step == 20:
            signal.raise_signal(signal.SIGKILL)
        try:
            train(comm, weights)
            step += 1
        except rankfold.PeerLostError as error:
            comm = comm.shrink()
            # A survivor may have finished the step that failed on the others, so all take rank 0's.
            step = int(comm.broadcast(np.array(step)))
            comm.broadcast(weights, out=weights)
            if comm.rank == 0:
                print(f"lost ranks {list(error.ranks)}, and going on from step {step}")

    if comm.rank == 0:
        print(f"{comm.size} ranks: y = {weights[0]:.4f} x + {weights[1]:.4f}")
    comm.finalize()


if __name__ == "__main__":
    main()
