"""The workers, and the rankfold command."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from comparison.contenders import MALLOC_TUNABLES, RANKFOLD

from .cases import Case

PEERS = ("torch", "onnxruntime", "numpy", "jax")

_PEER_SETTINGS = {
    **MALLOC_TUNABLES,
    # The arenas of other threads give their memory back whatever the trim threshold.
    "MALLOC_ARENA_MAX": "1",
    "OMP_WAIT_POLICY": "active",
    "OMP_PROC_BIND": "true",
    # No case uses BLAS, whose threads would only spin.
    "OPENBLAS_NUM_THREADS": "1",
}


def confine(threads: int) -> None:
    """Keeps this process and its children to that many processors, on different cores if it can.

    JAX has no other limit on its threads.
    """

    def place_in_core(cpu: int) -> tuple[bool, int]:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        first = siblings.read_text().replace("-", ",").split(",")[0] if siblings.exists() else cpu
        return int(first) != cpu, cpu

    allowed = sorted(os.sched_getaffinity(0), key=place_in_core)
    if threads > len(allowed):
        raise ValueError(f"--threads is {threads}, but there are {len(allowed)} processors")
    os.sched_setaffinity(0, allowed[:threads])
    os.environ["RANKFOLD_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)


class WorkerProcess:
    """It is stopped between requests, so its threads may spin without slowing any other's."""

    def __init__(self, library: str, build_dir: Path) -> None:
        self._library = library
        inherited = {
            name: value for name, value in os.environ.items() if name not in _PEER_SETTINGS
        }
        self._process = subprocess.Popen(
            [sys.executable, "-B", "-m", f"{__package__}.worker", library],
            cwd=Path(__file__).parents[1],
            env={
                **inherited,
                **({} if library == RANKFOLD else _PEER_SETTINGS),
                "BENCH_LIBRARY": str(build_dir / "lib/librankfold.so"),
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )

    def ask(self, *request: object) -> Any:
        assert self._process.stdin and self._process.stdout
        self._process.send_signal(signal.SIGCONT)
        try:
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            answer = self._process.stdout.readline()
        except BrokenPipeError:
            answer = b""
        if not answer:
            status = self._process.wait()
            raise ChildProcessError(f"{self._library} ended with status {status} during {request}")
        self._process.send_signal(signal.SIGSTOP)
        return json.loads(answer)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()


def run_bench(build_dir: Path, case: Case) -> dict[str, Any]:
    """What `rankfold bench` reports for the case."""
    command = [str(build_dir / "bin/rankfold"), "bench", *case.arguments, "--align", "64", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ChildProcessError(done.stderr.strip() or f"rankfold bench: status {done.returncode}")
    result: dict[str, Any] = json.loads(done.stdout)["results"][0]
    return result
