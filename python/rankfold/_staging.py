"""A dense stand-in for CUDA arrays that the library cannot take as they lie."""

import math
import threading
from collections.abc import Iterator
from typing import Any

from rankfold._devices import DeviceArray, StreamedArray
from rankfold.errors import UnsupportedError


class Staging:
    """`room` holds the arrays end to end, on their device or on the host."""

    def __init__(self, arrays: list[DeviceArray], name: str, on_host: bool) -> None:
        first = arrays[0]
        if not isinstance(first, StreamedArray) or any(type(a) is not type(first) for a in arrays):
            cause = "this form of the call takes only host memory" if on_host else "it is not dense"
            raise UnsupportedError(
                f"{name} needs a copy, since {cause}. On a CUDA device, "
                "rankfold copies only arrays that are all PyTorch's or all CuPy's"
            )
        self._first = first
        self._values = [array.value for array in arrays]
        count = sum(math.prod(value.shape) for value in self._values)
        self.room = first.empty_on_host(count) if on_host else first.empty((count,))
        self._lock = threading.Lock()
        self._is_copied_out = False

    def copy_in(self) -> None:
        for value, piece in self._pieces():
            self._first.copy(value, piece)

    def copy_out(self) -> None:
        """Every thread that learns of the call's end comes here. Any stream may read afterwards."""
        with self._lock:
            if self._is_copied_out:
                return
            for value, piece in self._pieces():
                self._first.copy(piece, value)
            self._first.synchronize()
            self._is_copied_out = True

    def _pieces(self) -> Iterator[tuple[Any, Any]]:
        end = 0
        for value in self._values:
            start, end = end, end + math.prod(value.shape)
            yield value, self.room[start:end].reshape(value.shape)
