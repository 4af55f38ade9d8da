"""Starts the workers, and talks to them."""

import json
import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .settings import COMMON_ENVIRONMENT, TUNED_ENVIRONMENT, Setting


class Workers:
    """One for each environment, since malloc reads its settings when a process starts."""

    def __init__(self) -> None:
        self._processes: dict[bool, subprocess.Popen[bytes]] = {}

    def ask(self, setting: Setting, ranks: int, *request: object) -> list[Any]:
        """Gives the answer of each rank of that setting's job."""
        if setting.tuned not in self._processes:
            self._processes[setting.tuned] = _start(setting.tuned)
        process = self._processes[setting.tuned]
        assert process.stdin and process.stdout
        try:
            process.stdin.write(json.dumps([asdict(setting), ranks, request]).encode() + b"\n")
            line = process.stdout.readline()
        except BrokenPipeError:
            line = b""
        if not line:
            raise ChildProcessError(f"{setting.name} failed on {ranks} ranks during {request}")
        answers: list[Any] = json.loads(line)
        return answers

    def close(self) -> None:
        """A worker ends with its input, unless it is in the middle of a request."""
        for process in self._processes.values():
            try:
                process.communicate(timeout=5)
            except subprocess.TimeoutExpired:
                process.terminate()
                process.communicate()


def _start(tuned: bool) -> subprocess.Popen[bytes]:
    inherited = {name: value for name, value in os.environ.items() if name not in TUNED_ENVIRONMENT}
    path = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return subprocess.Popen(
        [sys.executable, "-B", "-m", f"{__package__}.worker"],
        env={
            **inherited,
            **COMMON_ENVIRONMENT,
            **(TUNED_ENVIRONMENT if tuned else {}),
            "PYTHONPATH": os.pathsep.join(path),
        },
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,  # Ctrl-C is for this process, which then ends the workers.
    )
