"""Deadlines for waits that have none of their own."""

import threading
import time
from collections.abc import Callable

# The thread looks this often for alarms that are newer than its sleep, and ends if there is none.
_LONGEST_SLEEP = 0.25


class Alarms:
    """Setting and cancelling are cheap, since few alarms ever ring."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._deadlines: dict[Callable[[], None], float] = {}
        self._has_thread = False

    def set(self, ring: Callable[[], None], seconds: float) -> None:
        """An alarm that is already set keeps its time."""
        with self._lock:
            self._deadlines.setdefault(ring, time.monotonic() + seconds)
            if not self._has_thread:
                threading.Thread(
                    target=self._serve, args=(seconds,), name="rankfold-alarms", daemon=True
                ).start()
                self._has_thread = True

    def cancel(self, ring: Callable[[], None]) -> None:
        with self._lock:
            self._deadlines.pop(ring, None)

    def _serve(self, seconds: float) -> None:
        pause: float | None = min(seconds, _LONGEST_SLEEP)
        while pause is not None:
            time.sleep(pause)
            pause = self._ring_what_is_due()

    def _ring_what_is_due(self) -> float | None:
        with self._lock:
            if not self._deadlines:
                self._has_thread = False
                return None
            ring, deadline = min(self._deadlines.items(), key=lambda alarm: alarm[1])
            if (left := deadline - time.monotonic()) > 0:
                return min(left, _LONGEST_SLEEP)
            del self._deadlines[ring]
        ring()
        return 0
