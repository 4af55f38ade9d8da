"""The parent's side of a running job: its launcher, its output and its reports."""

import codecs
import contextlib
import math
import os
import selectors
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import IO

from rankfold._command import COMMAND
from rankfold._spawn import rank
from rankfold._spawn.outcomes import Outcomes

# The path comes first, since rankfold itself may be found through it.
_RANK_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[3:]; from rankfold._spawn.rank import main; "
    "main(int(sys.argv[1]), int(sys.argv[2]))"
)
# A fork on another thread may keep the launcher's pipes open, so its exit is also looked for.
_SECONDS_BETWEEN_LOOKS = 0.2
_PIPE_BYTES = 1 << 16


class Job:
    """Runs a task under `rankfold run`, and leaves no process behind its `with` block."""

    def __init__(self, task: rank.Task, n: int, outcomes: Outcomes) -> None:
        self._outcomes = outcomes
        with contextlib.ExitStack() as held:
            self._selector = held.enter_context(selectors.PollSelector())
            self._reports, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            held.enter_context(self._reports)
            with theirs, rank.store(task) as task_file:
                # A default timeout for sockets would have made it non-blocking.
                theirs.setblocking(True)
                port = held.enter_context(_reserve_port()).getsockname()[1]
                self._launcher = _launch(n, task_file.fileno(), theirs.fileno(), port)
            held.callback(self._stop)
            self._selector.register(self._reports, selectors.EVENT_READ, self._take_report)
            for name in ("stdout", "stderr"):
                pipe = held.enter_context(getattr(self._launcher, name))
                self._selector.register(pipe, selectors.EVENT_READ, _forwarder(pipe, name))
            self._held = held.pop_all()

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def follow(self, deadline: float, until: Callable[[], bool] = lambda: False) -> None:
        """Passes on output and reports until the job ends, the deadline or the condition."""
        while self._selector.get_map() and not until():
            left = deadline - time.monotonic()
            if left <= 0:
                return
            has_exited = self._launcher.poll() is not None
            ready = self._selector.select(min(left, _SECONDS_BETWEEN_LOOKS))
            if has_exited and not ready:
                return
            for key, _ in ready:
                if not key.data():
                    self._selector.unregister(key.fileobj)

    def end(self) -> int:
        """Ends the ranks that still run, and gives the launcher's status."""
        if self._selector.get_map():
            self._launcher.terminate()
            self.follow(math.inf)
        return self._launcher.wait()

    def _stop(self) -> None:
        self._launcher.terminate()
        # The launcher must not wait for room for its reports.
        self._reports.close()
        try:
            self._launcher.wait()
        except BaseException:  # A second Ctrl-C.
            self._launcher.kill()
            self._launcher.wait()
            raise

    def _take_report(self) -> bool:
        message, descriptors, _, _ = socket.recv_fds(self._reports, 64, 1)
        match [int(word) for word in message.split()]:
            case [number, wait_status]:
                self._outcomes.add_exit(number, os.waitstatus_to_exitcode(wait_status))
            case [number]:
                self._outcomes.add_report(number, partial(_load_report, descriptors))
        return bool(message)


def _load_report(descriptors: list[int]) -> rank.Returned | rank.Raised:
    if not descriptors:
        raise OSError("this process has too many open files")
    report: rank.Returned | rank.Raised = rank.load(descriptors[0])
    return report


def _reserve_port() -> socket.socket:
    """Keeps a port for torch's store, which can share it with a socket that does not listen."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("", 0))
    return holder


def _launch(n: int, task: int, reports: int, port: int) -> subprocess.Popen[bytes]:
    # Under torchrun, these would send the ranks to the enclosing job's store.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TORCHELASTIC_")}
    environment.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    path = [entry for entry in sys.path if isinstance(entry, str)]
    launcher = [COMMAND, "run", f"--ranks={n}", "--keep-going", f"--report-to={reports}"]
    python = [sys.executable, *flags, "-u", "-c", _RANK_PROGRAM, str(task), str(reports), *path]
    return subprocess.Popen(
        [*launcher, "--", *python],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=(task, reports),
        env=environment,
    )


def _forwarder(pipe: IO[bytes], stream_name: str) -> Callable[[], bool]:
    """A notebook shows only what goes through sys.stdout and sys.stderr."""
    encoding = getattr(getattr(sys, stream_name), "encoding", None) or "utf-8"
    decoder = codecs.getincrementaldecoder(encoding)("backslashreplace")

    def forward_some() -> bool:
        data = os.read(pipe.fileno(), _PIPE_BYTES)
        text = decoder.decode(data, final=not data)
        stream = getattr(sys, stream_name)
        if text and stream is not None:
            stream.write(text)
            stream.flush()
        return bool(data)

    return forward_some
