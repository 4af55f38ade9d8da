"""What a spawned rank does, and the messages between it and its parent.

A task and a report are each a pickle in an anonymous file, so that no size can block a writer. A
rank sends its number and the descriptor of its report on a socket that all ranks share.
"""

import contextlib
import faulthandler
import importlib
import io
import linecache
import mmap
import os
import pickle
import socket
import sys
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

import rankfold
from rankfold import errors
from rankfold._spawn import pickler

# While this is set, a spawn would start ranks that do the same, without end.
is_loading = False


class Task(NamedTuple):
    fn: Callable[..., object]
    args: tuple[object, ...]
    takes_comm: bool
    argv: list[str]
    has_torch_backend: bool
    sources: dict[str, Any]


class Returned(NamedTuple):
    value: object


class Raised(NamedTuple):
    pickled: bytes | None
    traceback: str
    # The ranks that it blames, if it only follows from another rank's failure.
    follows: tuple[int, ...] | None


def _anonymous_file() -> BinaryIO:
    # A Python that was built for an old glibc, as conda's is, lacks the function.
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("rankfold-spawn"), "wb")
    import tempfile

    return tempfile.TemporaryFile()


def store(value: object) -> BinaryIO:
    """Gives an anonymous file that holds the value."""
    file = _anonymous_file()
    try:
        pickler.dump(value, file)
        file.flush()
    except BaseException:
        file.close()
        raise
    return file


def load(descriptor: int) -> Any:
    """Reads what `store` wrote, and closes the descriptor."""
    try:
        # All holders of the descriptor share one file position, which a mapping leaves alone.
        with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as contents:
            return pickle.loads(contents)
    finally:
        os.close(descriptor)


def main(task_descriptor: int, report_descriptor: int) -> None:
    faulthandler.enable()
    rank, size = os.environ["RANKFOLD_RANK"], os.environ["RANKFOLD_WORLD_SIZE"]
    os.environ.update(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE=size, LOCAL_WORLD_SIZE=size)
    os.set_inheritable(report_descriptor, False)
    comm = None
    with socket.socket(fileno=report_descriptor) as parent:

        def report(outcome: Returned | Raised) -> None:
            with store(outcome) as file:
                socket.send_fds(parent, [rank.encode()], [file.fileno()])

        try:
            task = _load_task(task_descriptor)
            if task.takes_comm:
                comm = rankfold.init()
            report(Returned(task.fn(*[comm] * task.takes_comm, *task.args)))
        except SystemExit:
            raise
        except BaseException as error:
            # The peers fail once comm is closed, so the parent hears of the cause first.
            report(_describe(error))
            sys.exit(1)
        finally:
            if comm is not None:
                comm.close()


def _load_task(descriptor: int) -> Task:
    global is_loading
    is_loading = True
    task: Task = load(descriptor)
    is_loading = False
    sys.argv = task.argv
    linecache.cache.update(task.sources)
    # The script's imports do not run here, and an older torch learns of the backend only from one.
    if task.has_torch_backend and "torch" in sys.modules:
        importlib.import_module("rankfold.torch")
    return task


def _describe(error: BaseException) -> Raised:
    pickled = None
    # An interrupt of one rank must not pass for the parent's own.
    if not isinstance(error, KeyboardInterrupt):
        with contextlib.suppress(Exception), io.BytesIO() as file:
            pickler.dump(error, file)
            pickled = file.getvalue()
    frames = error.__traceback__ and error.__traceback__.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    return Raised(pickled, text.rstrip(), _blamed_ranks(error))


def _blamed_ranks(error: BaseException) -> tuple[int, ...] | None:
    """Follows `raise ... from`, as in torch's DistBackendError, to the loss of a peer."""
    seen = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        if isinstance(link, errors.PeerLostError | errors.AbortedError):
            return link.ranks
        seen.add(id(link))
        link = link.__cause__
    return None
