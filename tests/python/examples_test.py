"""The examples that need only NumPy."""

import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_elastic_training_loses_a_rank_and_finishes():
    command = [sys.executable, "-m", "rankfold", "run", "-n", "4", "--keep-going", "--"]
    command += [sys.executable, EXAMPLES / "elastic_training.py", "2"]
    job = subprocess.run(command, capture_output=True, text=True, timeout=60)
    loss, outcome = job.stdout.splitlines()
    assert loss.startswith("lost ranks [2], and going on from step ")
    assert outcome == "3 ranks: y = 3.0000 x + 1.0000"
    assert job.returncode == 128 + 9, job.stderr
