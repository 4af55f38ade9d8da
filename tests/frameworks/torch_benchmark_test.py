"""bench/compare_torch.py: that it runs, and how it judges."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch

from torch_comparison import cases
from torch_comparison.contest import run_contest
from torch_comparison.report import render
from torch_comparison.results import Results
from torch_comparison.settings import list_settings

SCRIPT = Path(__file__).parents[2] / "bench/compare_torch.py"


def compare(*arguments):
    command = [sys.executable, "-B", SCRIPT, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=180)


def test_every_workload_runs_and_agrees_with_gloo(tmp_path):
    smallest = {case.workload: case for case in reversed(cases.CASES)}
    names = {case.name for case in smallest.values()}
    options = ["--ranks=2", "--rounds=1", "--milliseconds=1", "--defaults-only"]
    file = tmp_path / "results.json"
    run = compare(f"--cases={','.join(names)}", *options, f"--json={file}")
    assert run.returncode == 0, run.stdout + run.stderr
    assert torch.__version__ in run.stdout
    results = Results.load(file).cases
    assert {result.case.name for result in results} == names
    assert all(set(result.rounds_us) == {"rankfold", "gloo"} for result in results)
    assert compare(f"--show={file}").stdout == run.stdout


def test_an_unknown_case_is_refused():
    run = compare("--cases=all_reduce_7B")
    assert run.returncode == 2
    assert "'all_reduce_7B' names no case" in run.stderr


def contest(times, checksums):
    measured = []

    def ask(setting, ranks, method, argument):
        if method == "prepare":
            return [1.0, checksums.get(setting.name, 2.0)]
        measured.append(setting.name)
        return [1.0, times.get(setting.name, 900.0)]

    (case,) = cases.select(["all_reduce_8B"])
    return run_contest(case, 2, list_settings(False), ask, rounds=5, seconds=0.01), measured


def test_the_verdict_is_on_the_slowest_rank_and_on_gloos_best_setting():
    result, measured = contest({"rankfold": 10, "gloo": 500, "gloo tuned batch": 150}, {})
    text = " ".join(render(Results(cases=[result]), markdown=False).split())
    assert "all_reduce_8B 2 10.0 150 15.00 50.00 default tuned batch" in text
    assert "15.00x at all_reduce_8B on 2 ranks (target 20: MISSED)" in text
    assert sorted(measured[-len(result.rounds_us) :]) == sorted(result.rounds_us)


def test_a_wrong_result_on_one_rank_ends_the_comparison():
    with pytest.raises(ArithmeticError, match="gloo tuned pinned gave the checksums"):
        contest({}, {"gloo tuned pinned": 2.001})
