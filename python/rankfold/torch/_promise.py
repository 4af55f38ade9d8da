"""A torch future, and the means to settle it once."""

import contextlib
import threading
from collections.abc import Iterable

import torch

_FUTURES_HOLD_ERRORS = hasattr(torch._C.Future, "_set_exception")


class Promise:
    def __init__(self, tensors: Iterable[torch.Tensor] = ()) -> None:
        """A future that knows the devices of its tensors orders its callbacks' work on them."""
        devices = {tensor.device for tensor in tensors if tensor.is_cuda}
        self._claim = threading.Lock()
        self.future = self._source = torch.futures.Future(devices=list(devices))
        if not _FUTURES_HOLD_ERRORS:
            # Before torch 2.16 a future keeps an exception as its value, which C++ takes for a
            # result. Only a callback that raises makes a future that has really failed.
            self.future = self._source.then(lambda source: source.value())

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
