"""How each rank ended, and which failure caused the others."""

import contextlib
import pickle
import signal
import sys
from collections.abc import Callable
from typing import NamedTuple

from rankfold import errors
from rankfold._spawn.rank import Raised, Returned


class _Failure(NamedTuple):
    error: BaseException
    follows: tuple[int, ...] | None = None
    was_killed: bool = False


class Outcomes:
    def __init__(self, size: int) -> None:
        self._size = size
        self._running = set(range(size))
        self._results: dict[int, object] = {}
        # In the order in which they became known.
        self._failures: dict[int, _Failure] = {}
        self._is_closed = False
        self._timeout: errors.TimeoutError | None = None

    def running(self) -> list[int]:
        return sorted(self._running)

    def has_failure(self) -> bool:
        return bool(self._failures)

    def add_report(self, rank: int, load: Callable[[], Returned | Raised]) -> None:
        try:
            report = load()
        except Exception as cause:
            error = errors.Error(f"cannot read the result of rank {rank}: {cause!r}", [rank])
            error.__cause__ = cause
            self._failures[rank] = _Failure(error)
            return
        if isinstance(report, Returned):
            self._results[rank] = report.value
        else:
            self._failures[rank] = _Failure(_rebuild(rank, report), report.follows)

    def add_exit(self, rank: int, status: int) -> None:
        """A negative status is a signal."""
        self._running.discard(rank)
        has_returned = rank in self._results
        if rank in self._failures or (has_returned and status == 0):
            return
        # A rank with much memory may still be dying when its peers have long named it.
        if self._is_closed and (status == -signal.SIGTERM or not self._is_blamed(rank)):
            return
        how = f"was killed by {_name(-status)}" if status < 0 else f"exited with status {status}"
        when = "after" if has_returned else "before"
        error = errors.PeerLostError(f"rank {rank} {how} {when} its function returned", [rank])
        # Compiled code that has lost a peer often aborts.
        was_killed = status < 0 and status != -signal.SIGABRT and not has_returned
        self._failures[rank] = _Failure(error, was_killed=was_killed)

    def time_out(self, seconds: float | None) -> None:
        late = self.running()
        names = f"rank{'s' * (len(late) > 1)} {', '.join(map(str, late))}"
        self._timeout = errors.TimeoutError(f"{names} did not finish within {seconds} s", late)

    def close(self) -> None:
        """Says that the ranks that end from now on were told to."""
        self._is_closed = True

    def results(self, keep_going: bool, launcher_status: int) -> list[object]:
        if self._timeout is not None:
            raise self._timeout from (self._first_cause() if self._failures else None)
        errors_by_rank = {rank: failure.error for rank, failure in self._failures.items()}
        known = self._results | errors_by_rank
        if self._failures and (not keep_going or len(self._failures) == self._size):
            raise self._first_cause()
        if unknown := [rank for rank in range(self._size) if rank not in known]:
            raise errors.ResourceError(
                f"`rankfold run` ended with status {launcher_status} before its ranks did", unknown
            )
        return [known[rank] for rank in range(self._size)]

    def _is_blamed(self, rank: int) -> bool:
        return any(rank in (failure.follows or ()) for failure in self._failures.values())

    def _first_cause(self) -> BaseException:
        # Peers notice a death before the launcher does.
        return min(
            self._failures.values(),
            key=lambda failure: (failure.follows is not None, not failure.was_killed),
        ).error


def _rebuild(rank: int, report: Raised) -> BaseException:
    origin = errors.Error(f"rank {rank} raised an exception:\n{report.traceback}", [rank])
    error = None
    if report.pickled is not None:
        # A constructor with parameters of its own often cannot be unpickled.
        with contextlib.suppress(Exception):
            error = pickle.loads(report.pickled)
    if not isinstance(error, BaseException):
        return origin
    error.__cause__ = origin
    if sys.version_info >= (3, 11):
        error.add_note(f"(raised on rank {rank})")
    return error


def _name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
