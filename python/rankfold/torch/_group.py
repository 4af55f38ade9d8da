"""The communicators of one process group, from their creation to their end."""

import atexit
import contextlib
import multiprocessing.util
import os
import threading
import warnings
import weakref
from collections.abc import Sequence
from datetime import timedelta

import torch.distributed as dist

import rankfold
from rankfold.torch._alarms import Alarms
from rankfold.torch._pending import join_tasks
from rankfold.torch._receiver import Receiver

NAME = "rankfold"


class ArgumentError(dist.DistBackendError, ValueError):
    """Gloo reports some bad arguments as ValueError and others as RuntimeError. This is both."""


class _Store:
    """A store of torch's, with a get that does not wait."""

    def __init__(self, store: dist.Store) -> None:
        self.set = store.set
        self._store = store

    def get(self, key: str) -> bytes | None:
        return bytes(self._store.get(key)) if self._store.check([key]) else None


def seconds(timeout: timedelta) -> float:
    """A millisecond is the least that torch can express."""
    return max(timeout.total_seconds(), 0.001)


class Group:
    """`comm` runs the collectives, and `side` all that need not keep its order.

    A blocking collective keeps its communicator to itself, while torch lets other threads send and
    receive meanwhile. So those go over `side`, where nothing blocks.
    """

    def __init__(
        self, store: dist.Store, rank: int, world_ranks: Sequence[int], timeout: timedelta
    ) -> None:
        self.store = store
        self.rank = rank
        self.size = len(world_ranks)
        self.world_ranks = list(world_ranks)
        self.timeout = seconds(timeout)
        try:
            self.comm = rankfold.Communicator.from_store(
                _Store(store), rank, self.size, timeout=self.timeout
            )
            self.side = self.comm.dup()
        except rankfold.Error as error:
            raise self.translate(error) from error
        self.receiver = Receiver(self.side)
        self.alarms = Alarms()
        self._cause: rankfold.Error | None = None
        self._end_is_known = False
        _open_groups.add(self)
        _close_with_forked_process()

    @property
    def error(self) -> rankfold.Error | None:
        """What ended the group."""
        errors = [error for comm in (self.comm, self.side) if (error := _error_of(comm))]
        # An abort of one communicator may only echo the failure of the other.
        errors.sort(key=lambda error: isinstance(error, rankfold.AbortedError))
        return self._cause or (errors[0] if errors else None)

    def failure(self, error: rankfold.Error) -> dist.DistBackendError:
        """What to raise for a call's error. If that ended one communicator, this ends the other."""
        cause = None if isinstance(error, rankfold.InvalidArgumentError) else self.error
        if cause is not None:
            self._end_is_known = True
            if not isinstance(cause, rankfold.PeerLostError):  # Both find that out themselves.
                self.abort()
            if isinstance(error, rankfold.AbortedError):
                error = cause
        return self.translate(error)

    def translate(self, error: rankfold.Error) -> dist.DistBackendError:
        message = f"{NAME}: {error}"
        renumbered = [
            f"its rank {rank} is global rank {self.world_ranks[rank]}"
            for rank in error.ranks
            if rank < self.size and self.world_ranks[rank] != rank
        ]
        if renumbered:
            message += f" (in a group of {self.size}: {', '.join(renumbered)})"
        is_argument = isinstance(error, rankfold.InvalidArgumentError)
        failure = ArgumentError(message) if is_argument else dist.DistBackendError(message)
        failure.ranks = error.ranks
        # A future hides its error from the garbage collector, so the error must not hold frames.
        failure.__cause__ = error.with_traceback(None)
        return failure

    def refusal(self, message: str) -> dist.DistBackendError:
        """Takes the collective's number, so that other ranks get a mismatch that names this one."""
        try:
            self.comm.refuse()
        except rankfold.Error as error:
            return self.failure(error)
        return self.bad_argument(message)

    def bad_argument(self, message: str) -> dist.DistBackendError:
        return self.translate(rankfold.InvalidArgumentError(message, [self.rank]))

    def abort(self, cause: rankfold.Error | None = None) -> None:
        if cause is not None and self.error is None:
            self._cause = cause
        self._end_is_known = True
        for comm in (self.comm, self.side):
            if _error_of(comm) is None:
                comm.abort()

    def shut_down(self) -> None:
        """Lets the collectives end first. Raising would leave torch half torn down."""
        if self not in _open_groups:
            return
        error = self.error
        try:
            if error is None and not self.comm.closed:
                self.comm.finalize()
        except rankfold.Error as found:
            error = found
        finally:
            self.close()
        # An abort is reported by the rank that had a reason for it.
        if error and not self._end_is_known and not isinstance(error, rankfold.AbortedError):
            warnings.warn(str(self.translate(error)), RuntimeWarning, stacklevel=2)

    def close(self) -> None:
        _open_groups.discard(self)
        self.receiver.close()
        self.comm.close()


def _error_of(comm: rankfold.Communicator) -> rankfold.Error | None:
    with contextlib.suppress(rankfold.InvalidArgumentError):  # Any thread may have closed it.
        return comm.error
    return None


_open_groups: weakref.WeakSet[Group] = weakref.WeakSet()
_closes_at_exit = True


def _forget_parents_groups() -> None:
    global _closes_at_exit
    _open_groups.clear()
    _closes_at_exit = False


os.register_at_fork(after_in_child=_forget_parents_groups)


def _close_with_forked_process() -> None:
    """A child that multiprocessing has forked skips atexit, and so would count as crashed."""
    global _closes_at_exit
    if not _closes_at_exit:
        multiprocessing.util.Finalize(None, _close_groups_if_alone, exitpriority=0)
        _closes_at_exit = True


def _close_groups_if_alone() -> None:
    if all(
        thread.daemon or thread is threading.current_thread() for thread in threading.enumerate()
    ):
        _close_groups()


@atexit.register
def _close_groups() -> None:
    """A thread that is inside torch when the interpreter ends would abort the process."""
    for group in list(_open_groups):
        group.close()
    join_tasks()
