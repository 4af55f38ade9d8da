"""`spawn`: runs a function on several ranks, through `rankfold run`."""

import inspect
import linecache
import math
import operator
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar, overload

from rankfold import errors
from rankfold._spawn import rank as this_rank
from rankfold._spawn.job import Job
from rankfold._spawn.outcomes import Outcomes

_Result = TypeVar("_Result")

_MOST_RANKS = 1024
# After a failure, this lets the others learn of it, unwind and print.
_SECONDS_TO_UNWIND = 1.5


@overload
def spawn(
    fn: Callable[..., _Result],
    n: int,
    args: Sequence[object] = (),
    *,
    timeout: float | None = None,
    keep_going: Literal[False] = False,
) -> list[_Result]: ...
@overload
def spawn(
    fn: Callable[..., _Result],
    n: int,
    args: Sequence[object] = (),
    *,
    timeout: float | None = None,
    keep_going: bool,
) -> list[_Result | BaseException]: ...
def spawn(
    fn: Callable[..., object],
    n: int,
    args: Sequence[object] = (),
    *,
    timeout: float | None = None,
    keep_going: bool = False,
) -> list[Any]:
    """Calls `fn(comm, *args)` on `n` new processes, and gives their results in rank order.

    A function with no positional parameter to spare is called as `fn(*args)`.

    If a rank fails, the job ends and the first cause is raised: the rank's own exception, or
    `PeerLostError` if it died. With `keep_going` the others run on, and the exception stands in the
    list in place of the result, unless all fail. After `timeout` seconds the job ends with
    `TimeoutError`.
    """
    n = operator.index(n)
    _check(fn, n, args, timeout)
    task = _pack(fn, tuple(args))
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    outcomes = Outcomes(n)
    with Job(task, n, outcomes) as job:
        job.follow(deadline, until=lambda: outcomes.has_failure() and not keep_going)
        if outcomes.has_failure() and not keep_going:
            job.follow(min(deadline, time.monotonic() + _SECONDS_TO_UNWIND))
        elif outcomes.running() and time.monotonic() >= deadline:
            outcomes.time_out(timeout)
        outcomes.close()
        launcher_status = job.end()
    return outcomes.results(keep_going, launcher_status)


def _check(fn: object, n: int, args: object, timeout: float | None) -> None:
    if this_rank.is_loading:
        raise errors.InvalidArgumentError(
            "importing the module of a spawned function calls spawn again; move that call into a "
            "function, or under `if __name__ == '__main__'`"
        )
    if not callable(fn):
        raise TypeError(f"fn must be callable, not {type(fn).__name__}")
    if not isinstance(args, tuple | list):
        raise TypeError(f"args must be a tuple or a list, not {type(args).__name__}")
    if not 1 <= n <= _MOST_RANKS:
        raise errors.InvalidArgumentError(f"n is {n}; it must be from 1 to {_MOST_RANKS}")
    if timeout is not None and not timeout > 0:
        raise errors.InvalidArgumentError(f"timeout is {timeout}; it must be positive, or None")


def _takes_comm(fn: Callable[..., object], args: tuple[object, ...]) -> bool:
    try:
        signature = inspect.signature(fn)
    except ValueError:  # Some compiled functions do not tell.
        return True
    for with_comm in (True, False):
        try:
            signature.bind(*[None] * with_comm, *args)
        except TypeError:
            continue
        return with_comm
    raise TypeError(f"fn takes {signature}, which fits neither (comm, *args) nor (*args)")


def _pack(fn: Callable[..., object], args: tuple[object, ...]) -> this_rank.Task:
    return this_rank.Task(
        fn=fn,
        args=args,
        takes_comm=_takes_comm(fn, args),
        argv=list(sys.argv),
        has_torch_backend="rankfold.torch" in sys.modules,
        # A notebook keeps its cells here, as sources without a file's time.
        sources={
            name: entry
            for name, entry in linecache.cache.copy().items()
            if len(entry) == 4 and entry[1] is None
        },
    )
