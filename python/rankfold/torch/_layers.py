"""What the layers share: their communicator, and the way their ranks agree on a call."""

import functools
import itertools
import weakref
import zlib
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np
import torch
import torch.distributed as dist

import rankfold
from rankfold.torch._registry import communicator

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_FAULTS = (rankfold.InvalidArgumentError, rankfold.OutOfRangeError)

_duplicates: "weakref.WeakKeyDictionary[dist.ProcessGroup, rankfold.Communicator]" = (
    weakref.WeakKeyDictionary()
)


def layer_communicator(
    group: "dist.ProcessGroup | rankfold.Communicator | None",
) -> rankfold.Communicator:
    """The layers of a process group share a duplicate of its communicator.

    Where ranks differ in their graphs, DDP starts a bucket before a layer's backward on one rank
    and after it on another. On one communicator those calls would be paired.
    """
    if isinstance(group, rankfold.Communicator):
        return group
    original = communicator(group)
    key = dist.group.WORLD if group is None else group
    assert key is not None
    if key not in _duplicates:
        _duplicates[key] = original.dup()
    return _duplicates[key]


def agree(comm: rankfold.Communicator, terms: str | rankfold.Error, note: int = 0) -> list[int]:
    """Gives every rank's note. Raises on all ranks if one has an error for terms, or they differ.

    The communicator stays usable.
    """
    text = str(terms).encode()
    fault = _FAULTS.index(type(terms)) if isinstance(terms, _FAULTS) else -1
    said = np.array([[fault, zlib.crc32(text), len(text), note]], np.int64)
    faults, digests, lengths, notes = comm.all_gather(said).T.tolist()
    if max(faults) < 0 and min(digests) == max(digests):
        return list(notes)

    joined = comm.all_gather(np.frombuffer(text, np.uint8), counts=lengths)
    texts = [bytes(part).decode() for part in np.split(joined, np.cumsum(lengths)[:-1])]
    if at_fault := [rank for rank, fault in enumerate(faults) if fault >= 0]:
        first, *others = at_fault
        also = f" (also at fault: {', '.join(f'rank {r}' for r in others)})" if others else ""
        raise _FAULTS[faults[first]](f"rank {first}: {texts[first]}{also}", at_fault)
    other = next(rank for rank, digest in enumerate(digests) if digest != digests[0])
    message = f"rank 0 called {texts[0]}, rank {other} called {texts[other]}"
    raise rankfold.MismatchError(message, [0, other])


def even_bounds(count: int, parts: int) -> list[int]:
    """Where each part starts, and the last ends. The first parts take the remainder."""
    lengths = (count // parts + (part < count % parts) for part in range(parts))
    return list(itertools.accumulate(lengths, initial=0))


def never_compiled(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """As torch.compiler.disable, which takes seconds to import."""

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        run = torch.compiler.disable(function) if torch.compiler.is_compiling() else function
        return run(*arguments, **keywords)

    return call
