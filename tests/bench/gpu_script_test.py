"""bench/gpu/run, with stand-ins for the tools that it starts."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "bench/gpu/run"
STEPS = ["configure", "build", "tests", "memcheck", "racecheck", "benchmarks"]


class GpuScriptTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.root)
        (self.root / "bench/gpu").mkdir(parents=True)
        shutil.copy(SCRIPT, self.root / "bench/gpu")
        for tool in ("cmake", "ctest", "compute-sanitizer", "python3"):
            self.stand_in(f"tools/{tool}", 'echo "$CMAKE_PREFIX_PATH $RANKFOLD_TEST_NEEDS_GPU"')
        for suite in ("indexed", "threads"):
            self.stand_in(f"build/gpu/build/bin/gpu_{suite}_test", "echo '  Test'")

    def stand_in(self, path, body):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"#!/bin/sh\n{body}\n")
        file.chmod(0o755)

    def run_script(self, **variables):
        """The exit status, and how each step ended."""
        command = [self.root / "bench/gpu/run", self.root / "out"]
        environment = {"PATH": f"{self.root}/tools:{os.environ['PATH']}", **variables}
        run = subprocess.run(command, env=environment, capture_output=True, timeout=60)
        lines = (self.root / "out/summary.txt").read_text().splitlines()
        return run.returncode, {line.split()[0]: line.split()[3] for line in lines}

    def test_every_step_runs(self):
        self.assertEqual(self.run_script(), (0, dict.fromkeys(STEPS, "passed")))

    def test_a_failure_does_not_stop_later_steps(self):
        self.stand_in("tools/ctest", "exit 8")
        expected = dict.fromkeys(STEPS, "passed") | {"tests": "FAILED"}
        self.assertEqual(self.run_script(), (1, expected))

    def test_a_filter_that_matches_nothing_fails(self):
        self.stand_in("build/gpu/build/bin/gpu_threads_test", "true")
        expected = {"memcheck": "FAILED", "racecheck": "passed"}
        self.assertEqual(self.run_script(STEPS="memcheck racecheck"), (1, expected))

    def test_fetched_packages_are_used(self):
        packages = self.root / "build/gpu/packages"
        packages.mkdir()
        self.run_script(STEPS="configure")
        self.assertEqual((self.root / "out/configure.log").read_text(), f"{packages} 1\n")


if __name__ == "__main__":
    unittest.main()
