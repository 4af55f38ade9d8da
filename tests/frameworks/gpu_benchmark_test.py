"""The benchmark of bench/gpu on host memory: that it runs, how it judges, and its structs."""

import ctypes
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import torch

from gpu import __main__ as benchmark
from gpu import abi
from gpu.results import Result, render

ROOT = Path(__file__).parents[2]


def loaded_library():
    """conftest.py has imported the package."""
    return re.search(r"/.*/librankfold\.so.*", Path("/proc/self/maps").read_text())[0]


def run_benchmark(*arguments):
    command = [sys.executable, "-B", "-m", "gpu", f"--library={loaded_library()}", "--device=cpu"]
    return subprocess.run(
        [*command, *arguments], cwd=ROOT / "bench", capture_output=True, text=True, timeout=180
    )


def test_the_cases_run_and_agree_with_torch(tmp_path):
    # Each process has to import torch.
    names = [name for name in benchmark.CASES if name != "all_reduce_4_processes"]
    file = tmp_path / "results.json"
    options = ["--rounds=2", "--milliseconds=0.1", f"--json={file}"]
    run = run_benchmark(f"--cases={','.join(names)}", *options)
    assert run.returncode == 0, run.stdout + run.stderr
    assert torch.__version__ in run.stdout
    cases = json.loads(file.read_text())["cases"]
    assert [case["name"] for case in cases] == names
    assert all(len(case["rounds_us"]["rankfold"]) == 2 and case["comparisons"] for case in cases)


def test_a_wrong_result_fails_and_the_other_cases_still_run(monkeypatch, capsys):
    monkeypatch.setattr(abi, "RF_REDUCE_ADD", 0)
    options = ["--device=cpu", "--cases=scatter_add_zipf,all_reduce_2_threads", "--rounds=1"]
    monkeypatch.setattr(sys, "argv", ["gpu", f"--library={loaded_library()}", *options])
    assert benchmark.main() == 1
    text = capsys.readouterr().out
    assert re.search(r"scatter_add_zipf FAILED: \d+ elements differ from PyTorch's", text)
    assert re.search(r"all_reduce_2_threads +copy", text)


def test_verdicts_are_on_medians():
    targets = {"copy": 0.8, "torch": 1.0, "other": None}
    times = {"rankfold": [100, 900, 90], "copy": [80], "torch": [99], "other": [50]}
    text = " ".join(render("", [Result("case", 10**6, targets, times)]).split())
    assert "case copy 80.0 100 10 0.80 0.80 met" in text
    assert "case torch 99.0 100 10 0.99 1.00 MISSED" in text
    assert "case other 50.0 100 10 0.50 - Targets: 1 met, 1 missed." in text


def test_structs_and_constants_match_the_header():
    facts = [f"{name} == {value}" for name, value in vars(abi).items() if name.startswith("RF_")]
    for struct in vars(abi).values():
        if not isinstance(struct, type) or not issubclass(struct, ctypes.Structure):
            continue
        name = "rf" + re.sub("([A-Z])", r"_\1", struct.__name__).lower()
        facts.append(f"sizeof({name}) == {ctypes.sizeof(struct)}")
        for field, kind in struct._fields_:
            facts.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
            facts.append(f"sizeof({name}::{field}) == {ctypes.sizeof(kind)}")
    assert any("rf_tensor_options::index_fault" in fact for fact in facts)
    source = "#include <rankfold/rankfold.h>\n" + "".join(f"static_assert({f});\n" for f in facts)
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include"]
    subprocess.run([*compiler, "-xc++", "-"], input=source, text=True, check=True, timeout=60)
