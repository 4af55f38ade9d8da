"""Receives from any rank, which rankfold leaves to its caller."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable
from typing import Any

import torch

import rankfold
from rankfold._devices import on_torch_stream
from rankfold.torch._pending import Ended, Pending, Task

# About what a task costs. A receive from any rank looks for this long before it starts one.
_EAGER_TIME = 100e-6
# The task looks again after a tenth of the time that it has waited, within these.
_SHORTEST_PAUSE = 20e-6
_LONGEST_PAUSE = 4e-3


class HeldBack:
    """A receive that a task posts once it can."""

    def __init__(self, post: Callable[["HeldBack"], None]) -> None:
        self.source: int | None = None
        self.request: Pending = Ended()
        self.posting = Task(lambda: post(self))

    def wait(self, timeout: float | None = None) -> None:
        start = time.monotonic()
        self.posting.wait(timeout)
        self.request.wait(timeout and max(start + timeout - time.monotonic(), 0))

    def done(self) -> bool:
        return self.posting.done() and self.request.done()

    def add_done_callback(self, callback: Callable[[Any], object]) -> None:
        self.posting.add_done_callback(lambda _: self.request.add_done_callback(callback))


class Receiver:
    """Matches the receives of a tag in the order in which they were made.

    A receive from any rank takes the first message that no earlier receive wants. Until that has
    come, later receives with its tag could take it away, so they are held back.
    """

    def __init__(self, comm: rankfold.Communicator) -> None:
        self._comm = comm
        self._lock = threading.Lock()
        self._last_held: dict[int, HeldBack] = {}  # By tag.
        self._last_source = comm.rank

    def receive(
        self, out: torch.Tensor, source: int | None, tag: int
    ) -> tuple[Pending, int | None]:
        """Also gives the source, if it is known yet. Otherwise the call is HeldBack."""
        with self._lock:
            earlier = self._last_held.get(tag)
            if earlier is None:
                source = self._find_source_soon(tag) if source is None else source
                if source is not None:
                    return self._post(out, source, tag), source
            stream = torch.cuda.current_stream(out.device) if out.is_cuda else None
            held = HeldBack(lambda held: self._post_later(held, earlier, out, source, tag, stream))
            self._last_held[tag] = held
            return held, source

    def close(self) -> None:
        """Never during a probe: closing a communicator that is in use aborts it on every rank."""
        with self._lock:
            self._comm.close()

    def _post_later(
        self,
        held: HeldBack,
        earlier: HeldBack | None,
        out: torch.Tensor,
        source: int | None,
        tag: int,
        stream: "torch.cuda.Stream | None",
    ) -> None:
        """The receive must follow the work of its caller's stream, which is not this thread's."""
        try:
            if earlier is not None:
                earlier.posting.join()
            start = time.monotonic()
            while True:
                with self._lock:
                    if self._comm.closed:
                        raise rankfold.AbortedError("the group was destroyed", [self._comm.rank])
                    held.source = self._find_source(tag) if source is None else source
                    if held.source is not None:
                        with on_torch_stream(stream) if stream else contextlib.nullcontext():
                            held.request = self._post(out, held.source, tag)
                        return
                waited = time.monotonic() - start
                time.sleep(min(max(waited / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE))
        finally:
            with self._lock:
                if self._last_held[tag] is held:
                    del self._last_held[tag]

    def _find_source_soon(self, tag: int) -> int | None:
        deadline = time.monotonic() + _EAGER_TIME
        while (source := self._find_source(tag)) is None and time.monotonic() < deadline:
            os.sched_yield()
        return source

    def _find_source(self, tag: int) -> int | None:
        """Goes round the ranks, so that a busy sender starves no other."""
        size = self._comm.size
        first = self._last_source + 1
        gone = []
        for peer in (step % size for step in range(first, first + size)):
            try:
                if self._comm.probe(peer, tag):
                    self._last_source = peer
                    return peer
            except rankfold.PeerLostError:
                if self._comm.error is not None:
                    raise
                gone.append(peer)
        if gone and len(gone) == size - 1:
            message = f"all other ranks have gone without a further send with tag {tag}"
            raise rankfold.PeerLostError(message, sorted(gone))
        return None

    def _post(self, out: torch.Tensor, source: int, tag: int) -> Pending:
        return self._comm.recv(out, source, tag, timeout=math.inf, async_op=True)
