"""What torch hands to the caller of a non-blocking call."""

import threading
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

import rankfold
from rankfold.torch._group import Group
from rankfold.torch._pending import Pending, Task
from rankfold.torch._promise import Promise
from rankfold.torch._receiver import HeldBack

# The values of torch's WorkResult.
_SUCCESS, _TIMEOUT, _COMM_ERROR = range(3)

_making_promises = threading.Lock()


class Work(dist.Work):
    """The call goes on without the interpreter, which hears of its end only for a future."""

    _promise: Promise | None = None
    _status_promise: Promise | None = None

    def __init__(self, group: Group, pending: Pending, outputs: Sequence[torch.Tensor]) -> None:
        super().__init__()
        self._group = group
        self._pending = pending
        self._outputs = outputs

    def wait(self, timeout: timedelta | None = None) -> bool:
        """After a timeout the call goes on. Zero, which is torch's default, means none."""
        if timeout and not self._ends_within(limit := timeout.total_seconds()):
            late = rankfold.TimeoutError(f"wait() timed out after {limit:g} s; the call goes on")
            raise self._group.translate(late)
        error = self._end()
        if error is not None:
            raise error
        return True

    def is_completed(self) -> bool:
        return self._pending.done()

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> Exception | None:
        return self._end() if self._pending.done() else None

    def result(self) -> list[torch.Tensor]:
        self.wait()
        return list(self._outputs)

    def get_future(self) -> Any:
        with _making_promises:
            is_first = self._promise is None
            promise = self._promise = self._promise or Promise(self._outputs)
        if rankfold.in_callback():
            self._watch_from_callback()
        elif is_first:
            self._watch()
        return promise.future

    def get_future_result(self) -> Any:
        with _making_promises:
            is_first = self._status_promise is None
            promise = self._status_promise = self._status_promise or Promise()
        if is_first:
            self._watch()
        return promise.future

    def _watch(self) -> None:
        self._pending.add_done_callback(self._end)

    def _watch_from_callback(self) -> None:
        """DDP's hooks wait for a future in a callback, on the very thread that would settle it.

        Waiting here also keeps the collectives of chained callbacks in one order on all ranks.
        """
        self._end()

    def _ends_within(self, limit: float) -> bool:
        try:
            self._pending.wait(limit)
        except rankfold.TimeoutError:
            return self._pending.done()
        except Exception as error:
            if not self._is_own(error):
                raise
        return True

    def _is_own(self, error: Exception) -> bool:
        """Whether the call ended with it, and not a signal handler."""
        is_of_task = isinstance(self._pending, Task) and error is self._pending.error
        return is_of_task or isinstance(error, rankfold.Error)

    def _end(self, _: object = None) -> Exception | None:
        """Waits, settles the futures, and returns the error."""
        error: Exception | None = None
        try:
            self._pending.wait()
        except rankfold.Error as cause:
            error = self._group.failure(cause)
        except Exception as other:
            if not self._is_own(other):
                raise
            error = other
        if self._status_promise is not None:
            self._status_promise.settle(_status(error))
        if self._promise is not None:
            self._promise.settle(list(self._outputs), error)
        return error


class Transfer(Work):
    """A send or a receive. As on Gloo, its time runs only once somebody waits for it."""

    _has_alarm = False

    def __init__(
        self,
        group: Group,
        pending: Pending,
        outputs: Sequence[torch.Tensor],
        action: str,
        peer: int | None,
        tag: int,
    ) -> None:
        super().__init__(group, pending, outputs)
        self._action = action
        self._peer = peer
        self._tag = tag

    def source_rank(self) -> int | None:
        if self._peer is None:
            self.wait()
        return self._pending.source if isinstance(self._pending, HeldBack) else self._peer

    _source_rank = source_rank

    def _watch(self) -> None:
        self._set_alarm()
        super()._watch()

    def _watch_from_callback(self) -> None:
        """The callback may yet have to make the send that lets this end."""
        Task(self._settle)

    def _settle(self) -> None:
        self._end()

    def _end(self, _: object = None) -> Exception | None:
        self._set_alarm()
        try:
            return super()._end()
        finally:
            if self._has_alarm:
                self._group.alarms.cancel(self._time_out)

    def _set_alarm(self) -> None:
        if not self._pending.done():
            self._has_alarm = True
            self._group.alarms.set(self._time_out, self._group.timeout)

    def _time_out(self) -> None:
        group = self._group
        if not self._pending.done():
            peer = "any rank" if self._peer is None else f"rank {self._peer}"
            message = (
                f"{self._action} {peer} with tag {self._tag} on rank {group.rank} "
                f"timed out after {group.timeout:g} s"
            )
            group.abort(rankfold.TimeoutError(message, [] if self._peer is None else [self._peer]))


class Batch(dist.Work):
    """The calls that were made under torch's coalescing manager."""

    def __init__(self, works: list[Work]) -> None:
        super().__init__()
        self._works = works

    def wait(self, timeout: timedelta | None = None) -> bool:
        return all(work.wait(timeout) for work in self._works)

    def is_completed(self) -> bool:
        return all(work.is_completed() for work in self._works)

    def get_future(self) -> Any:
        outputs = [tensor for work in self._works for tensor in work._outputs]
        promise = Promise(outputs)  # The future of collect_all knows no devices.

        def settle(_: object) -> None:
            errors = (error for work in self._works if (error := work.exception()))
            promise.settle(outputs, next(errors, None))

        futures = [work.get_future() for work in self._works]
        torch.futures.collect_all(futures).add_done_callback(settle)
        return promise.future


def _status(error: Exception | None) -> int:
    if error is None:
        return _SUCCESS
    return _TIMEOUT if isinstance(error.__cause__, rankfold.TimeoutError) else _COMM_ERROR
