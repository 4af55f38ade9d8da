"""Calls under way: a rankfold.Request, or something else that behaves like one."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import rankfold


class Pending(Protocol):
    def wait(self, timeout: float | None = None) -> object: ...
    def done(self) -> bool: ...
    def add_done_callback(self, callback: Callable[[Any], object]) -> None: ...


class Ended:
    """A call that ended before there was a request for it."""

    def __init__(self, error: rankfold.Error | None = None) -> None:
        self._error = error

    def wait(self, timeout: float | None = None) -> None:
        if self._error is not None:
            raise self._error

    def done(self) -> bool:
        return True

    def add_done_callback(self, callback: Callable[[Any], object]) -> None:
        callback(self)


class Several:
    """Ends when all its parts have."""

    def __init__(self, parts: Sequence[Pending]) -> None:
        self._parts = parts

    def wait(self, timeout: float | None = None) -> None:
        deadline = None if timeout is None else time.monotonic() + timeout
        for part in self._parts:
            part.wait(None if deadline is None else max(deadline - time.monotonic(), 0))

    def done(self) -> bool:
        return all(part.done() for part in self._parts)

    def add_done_callback(self, callback: Callable[[Any], object]) -> None:
        # The last part tends to end last, so one callback is usually enough.
        for part in reversed(self._parts):
            if not part.done():
                part.add_done_callback(lambda _: self.add_done_callback(callback))
                return
        callback(self)


class Task:
    """A call whose steps depend on what arrives, run on a thread of its own.

    So are its callbacks, which can therefore wait for any other call.
    """

    def __init__(self, steps: Callable[[], None]) -> None:
        self._lock = threading.Lock()
        self._ended = threading.Event()
        self.error: Exception | None = None
        self._callbacks: list[Callable[[Any], object]] = []
        _TaskThread(target=self._run, args=(steps,), name="rankfold-task", daemon=True).start()

    def _run(self, steps: Callable[[], None]) -> None:
        try:
            steps()
        except Exception as error:
            self.error = error
        with self._lock:
            self._ended.set()
        while self._callbacks:
            self._callbacks.pop(0)(self)

    def join(self) -> None:
        """Waits for the end, be it good or bad."""
        self._ended.wait()

    def wait(self, timeout: float | None = None) -> None:
        if not self._ended.wait(timeout):
            raise rankfold.TimeoutError(f"the call has not ended after {timeout} s")
        if self.error is not None:
            raise self.error

    def done(self) -> bool:
        return self._ended.is_set()

    def add_done_callback(self, callback: Callable[[Any], object]) -> None:
        with self._lock:
            if not self.done():
                self._callbacks.append(callback)
                return
        callback(self)


class _TaskThread(threading.Thread):
    pass


def join_tasks() -> None:
    """Tasks end promptly once their groups are closed, unless a user's callback holds one up."""
    deadline = time.monotonic() + 5
    for thread in threading.enumerate():
        if isinstance(thread, _TaskThread) and thread.is_alive():
            thread.join(max(deadline - time.monotonic(), 0))
