"""The thread that runs the callbacks of requests, so that the library's own never needs the GIL."""

import os
import sys
import threading

from rankfold import _native

_PARTING_SECONDS = 5.0

_lock = threading.RLock()
_thread: threading.Thread | None = None


def in_callback() -> bool:
    """Whether this is the thread that runs callbacks, which must not wait for another callback."""
    return threading.current_thread() is _thread


def start() -> None:
    global _thread
    with _lock:
        if _thread is None:
            thread = threading.Thread(target=_serve, name="rankfold-callbacks", daemon=True)
            _thread = thread
            try:
                thread.start()
            except RuntimeError:
                _thread = None
                raise


def stop() -> None:
    """Lets the callbacks that are due run, before the interpreter ends their thread."""
    _native._stop_callbacks()
    if _thread is not None:
        _thread.join(_PARTING_SECONDS)


def _serve() -> None:
    while _run_next():
        pass


# A function of its own, so that the idle thread keeps no request alive.
def _run_next() -> bool:
    ended = _native._next_ended()
    if ended is None:
        return False
    request, callbacks = ended
    for callback in callbacks:
        try:
            callback(request)
        except BaseException:
            threading.excepthook(threading.ExceptHookArgs((*sys.exc_info(), _thread)))
    return True


def _forget_thread() -> None:
    global _lock, _thread
    _lock, _thread = threading.RLock(), None


os.register_at_fork(after_in_child=_forget_thread)
