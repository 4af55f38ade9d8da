"""One exception class for each status of the C library."""

import builtins
from collections.abc import Iterable


class Error(Exception):
    """Any failure that rankfold reports."""

    ranks: tuple[int, ...]
    """The ranks that disagree, are lost, are late or are at fault, in rising order."""
    call: int | None
    """The collective at fault, counted from 1."""

    def __init__(self, message: str, ranks: Iterable[int] = (), call: int | None = None) -> None:
        super().__init__(message)
        self.ranks = tuple(ranks)
        self.call = call


class InvalidArgumentError(Error, ValueError):
    """An argument or a setting is wrong. Nothing was written."""


class MismatchError(Error):
    """Ranks disagree about a call, or a send and its receive disagree."""


class PeerLostError(Error):
    """A rank exited, was killed, is cut off, or left before making this call."""


class TimeoutError(Error, builtins.TimeoutError):
    """A rank did not arrive in time."""


class AbortedError(Error):
    """A rank aborted the communicator, was interrupted, or began to shrink it."""


class ExcludedError(Error):
    """The other ranks shrank the communicator without this one."""


class NoQuorumError(Error):
    """Too few ranks took part in a shrink."""


class ResourceError(Error):
    """The operating system refused memory, a descriptor, a thread or a socket."""


class UnsupportedError(Error):
    """The request is valid, but this version or build cannot serve it."""


class InternalError(Error):
    """A defect in rankfold."""


class OutOfRangeError(Error, IndexError):
    """An index is out of range. What was to change in place is untouched."""


# The class of rf_status n is at n - 1.
_BY_STATUS = (
    InvalidArgumentError,
    MismatchError,
    PeerLostError,
    TimeoutError,
    AbortedError,
    ExcludedError,
    NoQuorumError,
    ResourceError,
    UnsupportedError,
    InternalError,
    OutOfRangeError,
)
