"""Mends is_completed() and recv() from any rank on torch 2.14 and 2.15.

They wrap a Python backend's Work in a holder that passes on only wait() and get_future(). So the
holder's other methods ask for a future, in a way that makes the Work inside show itself.
"""

import contextlib
import functools
import threading
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from rankfold.torch._work import Batch, Work

_UNKNOWN_OP_TYPE = 100  # A holder's. The Works of torch's own backends know theirs.


class _Search(threading.local):
    found: list[Any] | None = None


_search = _Search()


def reach_through_holders() -> None:
    for kind in (Work, Batch):
        kind.get_future = _showing_itself(kind.get_future)  # type: ignore[method-assign]
    for name in ("is_completed", "source_rank", "_source_rank"):
        setattr(dist.Work, name, _passed_on(name, getattr(dist.Work, name)))


def _showing_itself(get_future: Callable[[Any], Any]) -> Any:
    @functools.wraps(get_future)
    def method(work: Any) -> Any:
        if _search.found is None:
            return get_future(work)
        _search.found.append(work)
        return torch.futures.Future()

    return method


def _passed_on(name: str, original: Callable[[Any], Any]) -> Any:
    @functools.wraps(original)
    def method(holder: Any) -> Any:
        found: list[Any] = []
        if type(holder) is dist.Work and holder._get_op_type() == _UNKNOWN_OP_TYPE:
            _search.found = found
            with contextlib.suppress(RuntimeError):  # Another backend's Work may have no future.
                try:
                    holder.get_future()
                finally:
                    _search.found = None
        return getattr(found[0], name)() if found else original(holder)

    return method
