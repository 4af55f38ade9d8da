"""A torch future, and the means to settle it once."""

import contextlib
import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch

# Without this method, a future keeps an exception as its value, and C++ takes that for a result.
_FUTURES_HOLD_ERRORS = hasattr(torch._C.Future, "_set_exception")


class Promise:
    def __init__(self) -> None:
        self._claim = threading.Lock()
        self._source = torch.futures.Future()
        self.future = self._source if _FUTURES_HOLD_ERRORS else _Relay.of(self._source)

    def settle(self, value: object, error: Exception | None = None) -> None:
        """Runs the future's callbacks, unless another thread was first. Either way it is done."""
        if not self._claim.acquire(blocking=False):
            with contextlib.suppress(Exception):
                if not self.future.done():
                    self.future.wait()
        elif error is None:
            self._source.set_result(value)
        else:
            self._source.set_exception(error)


class _Relay(torch._C.Future):
    """A future that fails in C++ too, because it is the outcome of a callback that raises.

    torch keeps only the text of that exception, so Python's methods ask the source for it.
    """

    __slots__ = ()

    @staticmethod
    def of(source: Any) -> Any:
        relay = source.then(lambda done: done.value())
        relay.__class__ = _Relay
        _sources[relay] = source
        return relay

    def wait(self) -> Any:
        return self._unwrap(super().wait)

    def value(self) -> Any:
        return self._unwrap(super().value)

    def _unwrap(self, get: Callable[[], Any]) -> Any:
        try:
            return get()
        except RuntimeError:
            if not self.done():
                raise
        return _sources[self].value()


_sources: "weakref.WeakKeyDictionary[_Relay, Any]" = weakref.WeakKeyDictionary()
