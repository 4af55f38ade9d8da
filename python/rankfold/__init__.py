"""Collectives that are fast, repeatable to the bit, and report failures by rank."""

import atexit as _atexit

from rankfold import _callbacks, _native, hlo
from rankfold._arrays import shared_empty
from rankfold._callbacks import in_callback
from rankfold._native import (
    Communicator,
    Request,
    ShardedTable,
    __version__,
    gather,
    gather_elements,
    init,
    max_pool,
    scatter_elements,
    scatter_flat,
    scatter_rows,
    unique_id,
)
from rankfold._spawn import spawn
from rankfold.errors import (
    AbortedError,
    Error,
    ExcludedError,
    InternalError,
    InvalidArgumentError,
    MismatchError,
    NoQuorumError,
    OutOfRangeError,
    PeerLostError,
    ResourceError,
    TimeoutError,
    UnsupportedError,
)

__all__ = [
    "AbortedError",
    "Communicator",
    "Error",
    "ExcludedError",
    "InternalError",
    "InvalidArgumentError",
    "MismatchError",
    "NoQuorumError",
    "OutOfRangeError",
    "PeerLostError",
    "Request",
    "ResourceError",
    "ShardedTable",
    "TimeoutError",
    "UnsupportedError",
    "__version__",
    "gather",
    "gather_elements",
    "hlo",
    "in_callback",
    "init",
    "max_pool",
    "scatter_elements",
    "scatter_flat",
    "scatter_rows",
    "shared_empty",
    "spawn",
    "unique_id",
]


@_atexit.register
def _leave() -> None:
    # To the other ranks, one that exits without closing has crashed.
    _native._close_all()
    _callbacks.stop()
