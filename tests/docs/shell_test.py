"""Runs every shell block, and the compiled snippets, in a folder with an installed rankfold.

The hosts are namespaces named alpha and beta. stand_ins/ has the commands that must not do their
whole work here.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import manual
import numpy as np
from manual import ROOT, snippet
from support import PATIENCE, JobTest

HERE = Path(__file__).parent
BUILD = Path(os.environ["TEST_BUILD"])
SIMULATOR = os.environ["CUDA_SIMULATOR"]

# By some words of their blocks. What these need is not here; tests/launchers, tests/frameworks and
# tests/bench come as close as they can.
NOT_RUN = ("srun -N", "torchrun --no-python", "bench/gpu/run", "-m gpu")
STATUSES = {"exit 7": 7}
PRINTS = {
    "LD_PRELOAD": r"(?s)1 calls handled.*1 calls handled",
    "RANKFOLD_STATS=1": r"rank 0: statistics",
    "--gtest_filter": r"Running 1 test from",
    "rankfold doctor": r"4 ranks on 2 hosts",
}
# These print just what the page shows.
VERBATIM = ("--cores 3", "rankfold verify")

PROGRAM = """func.func @main(%x: tensor<2xf32>, %w: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.multiply %x, %w : tensor<2xf32>
  return %y : tensor<2xf32>
}"""


def call(*words, cwd):
    subprocess.run(words, cwd=cwd, check=True, timeout=2 * PATIENCE, stdout=subprocess.DEVNULL)


def furnish(folder):
    """With all that the pages' commands mention."""
    call("cmake", "--install", BUILD, "--prefix", folder / "PREFIX", cwd=folder)
    (folder / "build").mkdir()
    links = {"DIR": "PREFIX", "build/release": BUILD, "build/venv": sys.prefix}
    links |= {"bench": ROOT / "bench", "tests": ROOT / "tests", "cases": ROOT / "tests/hlo/cases"}
    links |= {"halo_exchange": BUILD / "bin/halo_exchange", "train": BUILD / "bin/integrate_pi"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    shutil.copy(ROOT / "examples/integrate_pi.c", folder / "app.c")
    shutil.copy(HERE / "mpi_program.c.in", folder / "program.c")
    for family in ("openmpi", "mpich"):
        call(f"mpicc.{family}", "program.c", "-o", f"program.{family}", cwd=folder)
    files = {
        "app.cpp": snippet("README.md", "int main()"),
        "train.py": snippet("python.md", "rankfold.init()"),
        "f.mlir": PROGRAM,
        "program": '#!/bin/sh\n[ "$PMI_RANK" ] && exec ./program.mpich; exec ./program.openmpi',
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "program").chmod(0o700)
    for name in "xw":
        np.save(folder / f"{name}.npy", np.ones(2, np.float32))


def scripts_by_host(block):
    """A line goes to the host in its prompt, or else to alpha."""
    if block.language == "sh":
        return {"alpha": block.text}
    prompts = re.findall(r"^(\w*)\$ (.*)", block.text, re.M)
    assert len(dict(prompts)) == len(prompts) > 0
    return {host or "alpha": command for host, command in prompts}


def without_costs(text):
    """Its lines. Costs, and so their order, depend on this machine's caches."""
    return re.sub(r" +\d+\.\d+$", "", text, flags=re.M).splitlines()


def lookup(table, block, default):
    return next((value for words, value in table.items() if words in block.text), default)


class TestPages(JobTest):
    @classmethod
    def setUpClass(cls):
        if not (shutil.which("mpicc.openmpi") and shutil.which("mpicc.mpich")):
            raise unittest.SkipTest("the pages' commands need Open MPI and MPICH")
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.work = Path(folder.name)
        furnish(cls.work)

    def setUp(self):
        super().setUp()
        self.hosts = {host.name: host for host in self.make_hosts()}
        self.make_key_file()
        ssh = self.make_ssh(self.hosts["beta"])
        commands = self.folder / "commands"
        commands.mkdir()
        # Debian gives each of these names to either MPI.
        for name in ("mpirun.openmpi", "mpicc.openmpi", "mpiexec.mpich"):
            command = commands / name.split(".")[0]
            command.write_text(f'#!/bin/sh\nexec {self.require(name)} "$@"')
            command.chmod(0o700)
        path = [HERE / "stand_ins", commands, Path(sys.executable).parent, self.variables["PATH"]]
        self.variables |= {
            "PATH": ":".join(map(str, path)),
            "TEST_SOURCE": str(ROOT),
            "TEST_COMMAND": str(self.work / "PREFIX/bin/rankfold"),
            "PYTHONPATH": str(BUILD / "python"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTEST_ADDOPTS": "--collect-only -p no:cacheprovider",
            # Only the first test that a filter picks.
            "GTEST_TOTAL_SHARDS": "1000",
            "GTEST_SHARD_INDEX": "0",
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "OMPI_MCA_plm_rsh_agent": str(ssh),
            "HYDRA_LAUNCHER_EXEC": str(ssh),
            "UCX_TLS": "self,sm,tcp",
        }

    def shell(self, script, host="alpha", **variables):
        script = f"cd {self.work}; exec 2>&1; {script}"
        return self.start(
            *self.hosts[host].enter, "bash", "-eo", "pipefail", "-c", script, **variables
        )

    def check_block(self, block):
        variables = (
            {"RANKFOLD_STATS": 1, "UCX_TLS": "self,sm"} if "LD_PRELOAD" in block.text else {}
        )
        jobs = [
            self.shell(text, host, **variables) for host, text in scripts_by_host(block).items()
        ]
        output = "".join(job.communicate(timeout=PATIENCE)[0] for job in jobs)
        self.assertEqual({job.returncode for job in jobs}, {lookup(STATUSES, block, 0)}, output)
        self.assertRegex(output, lookup(PRINTS, block, "^"))
        if any(words in block.text for words in VERBATIM):
            self.assertCountEqual(without_costs(output), without_costs(block.text)[1:])

    def check_compiled(self, name, compiler):
        (self.work / name).write_text(manual.fill((HERE / f"{name}.in").read_text()))
        script = f"""
            {compiler} -Wall -Werror {name} -o snippets -I{ROOT}/tests/cuda/simulator {SIMULATOR} \\
              -IPREFIX/include -IPREFIX/include/rankfold/nccl -LPREFIX/lib -lrankfold_nccl \\
              -lrankfold -Wl,-rpath,PREFIX/lib:{Path(SIMULATOR).parent}
            RANKFOLD_CUDA_MODULE={SIMULATOR} rankfold run -n 2 ./snippets"""
        self.assertEqual(self.output_of(self.shell(script)), "")

    def test_c_snippets(self):
        self.check_compiled("snippets.c", "cc -std=c99")

    def test_cpp_snippets(self):
        self.check_compiled("snippets.cpp", "c++ -std=c++20 -fopenmp")

    def test_cmake_snippet(self):
        start = "cmake_minimum_required(VERSION 3.25)\nproject(app C)\nadd_executable(app app.c)\n"
        (self.work / "CMakeLists.txt").write_text(start + snippet("api.md", "find_package"))
        script = "cmake -G Ninja -B made -DCMAKE_PREFIX_PATH=$PWD/PREFIX; ninja -C made; made/app"
        self.assertIn("pi = 3.14", self.output_of(self.shell(script)))

    def test_tuning_file(self):
        (self.work / "shown.json").write_text(snippet("tuning.md", "rankfold-tuning"))
        for dtype, winner in (("i32", "ring"), ("f32", "two_shot")):
            job = self.shell(
                f"RANKFOLD_TUNING=shown.json rankfold explain all_reduce -n 4 -d {dtype}"
            )
            self.assertIn(f"winner: {winner} (tuned", self.output_of(job))

    def test_a_stale_command_would_be_noticed(self):
        for script in (
            "make no-such-goal",
            "make test NO_SUCH_VARIABLE=1",
            "make bench-collectives BENCH_ARGS=--no-such-flag",
            "python3 bench/compare.py --layout none",
            "rankfold tune --no-such-flag",
            "pip install ./no-such-folder",
            "sudo apt-get install rankfold-no-such-package",
        ):
            job = self.shell(script)
            output = job.communicate(timeout=PATIENCE)[0]
            self.assertNotEqual(job.returncode, 0, output)


for each in manual.BLOCKS:
    if each.language in manual.SHELL and not any(words in each.text for words in NOT_RUN):
        setattr(TestPages, f"test_{each.place}", lambda self, block=each: self.check_block(block))
