"""The picture of a comparison."""

import subprocess
import sys

import plot
from comparison.cells import KIB, MIB, Cell
from comparison.contenders import RANKFOLD
from comparison.results import Results


def make_results():
    results = Results()
    for size, ours, theirs in ((8, 1, 2), (KIB, 2, 4), (MIB, 100, 400)):
        results.times(Cell("all_reduce", 2, size)).rounds = {RANKFOLD: [ours], "mpi": [theirs]}
    return results


def test_the_lines_show_the_results():
    latency, bandwidth = plot.make_figure(make_results(), 2).axes
    shown = {line.get_label(): list(line.get_ydata()) for line in latency.lines}
    assert shown == {"rankfold": [1, 2], "best tuned MPI": [2, 4]}
    assert [round(line.get_ydata()[-1], 1) for line in bandwidth.lines] == [10.5, 2.6]


def test_the_command_draws_or_says_what_is_missing(tmp_path):
    make_results().save(tmp_path / "results.json")
    command = [sys.executable, plot.__file__, "results.json", "plot.svg"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=60)
    assert "best tuned MPI" in (tmp_path / "plot.svg").read_text()
    job = subprocess.run([*command, "--ranks", "4"], cwd=tmp_path, capture_output=True, timeout=60)
    assert job.returncode == 2
    assert b"no all_reduce on 4 ranks" in job.stderr
