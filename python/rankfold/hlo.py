"""Runs StableHLO text, such as that of `jax.jit(f).lower(...).as_text()`, across ranks."""

import json
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rankfold import _native
from rankfold._arrays import dtype_named
from rankfold._native import Communicator, init
from rankfold._spawn import spawn
from rankfold.errors import InvalidArgumentError

__all__ = ["ArrayType", "Program", "Runner", "lower", "run"]

Array = np.ndarray[Any, np.dtype[Any]]

_NAME = "<program>"
_KINDS_TAKEN = {"float": "biuf", "complex": "biufc"}


class ArrayType(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    """As NumPy or ml_dtypes names it."""


class Program:
    """A program that has been read and checked. It can be pickled."""

    def __init__(
        self,
        text: str | bytes,
        *,
        replicas: int | None = None,
        partitions: int | None = None,
        function: str | None = None,
    ) -> None:
        self._state = (_encode(text), _NAME, replicas, partitions, function or "")
        self._native = _native._HloProgram(*self._state)

    def __getstate__(self) -> object:
        return self._state

    def __setstate__(self, state: Any) -> None:
        self._state = state
        self._native = _native._HloProgram(*state)

    @property
    def ranks(self) -> int:
        return self._native.ranks

    @property
    def notes(self) -> list[str]:
        """What you should know of how it runs."""
        return self._native.notes

    @property
    def arguments(self) -> list[ArrayType]:
        return [ArrayType(tuple(shape), dtype) for dtype, shape in self._native.arguments]

    @property
    def results(self) -> list[ArrayType]:
        return [ArrayType(tuple(shape), dtype) for dtype, shape in self._native.results]

    def bind(self, comm: Communicator | None = None) -> "Runner":
        """Collective. Makes the program's splits of comm. A program of one rank needs none."""
        return Runner(self, comm)


class Runner:
    """Runs a program on this rank, as often as it is called."""

    def __init__(self, program: Program, comm: Communicator | None) -> None:
        self._arguments = program.arguments
        self._results = [(shape, dtype_named(dtype)) for shape, dtype in program.results]
        self._native = _native._HloRunner(program._native, comm)

    def __call__(self, *arrays: object) -> list[Array]:
        """Collective. Every rank gives the whole inputs, and gets the whole results."""
        results = self._native.run(_prepare(arrays, self._arguments))
        return [
            np.ndarray(shape, dtype, data)
            for data, (shape, dtype) in zip(results, self._results, strict=True)
        ]


def run(
    text: str | bytes,
    *arrays: object,
    replicas: int | None = None,
    partitions: int | None = None,
    function: str | None = None,
    comm: Communicator | None = None,
    timeout: float | None = None,
) -> list[Array]:
    """Runs a program once on the whole arrays, and gives a list of its whole results.

    Its ranks are those of `comm`; or those of the launcher that started this process; or else new
    processes, which end with `TimeoutError` after `timeout` seconds.
    """
    program = Program(text, replicas=replicas, partitions=partitions, function=function)
    inputs = _prepare(arrays, program.arguments)
    program._native.check(inputs)
    if comm is not None or (program.ranks == 1 and timeout is None):
        _log_notes(program, comm)
        return _run_once(comm, program, inputs)
    with init() as world:
        _log_notes(program, world)
        if world.size > 1:
            return _run_once(world, program, inputs)
    portable = tuple(map(_to_numpy, inputs))
    return spawn(_run_for_parent, program.ranks, (program, portable), timeout=timeout)[0]


def lower(
    text: str | bytes,
    *,
    replicas: int | None = None,
    partitions: int | None = None,
    function: str | None = None,
) -> dict[str, Any]:
    """What `rankfold hlo lower --json` prints: the calls that each collective becomes."""
    lines = _native._hlo_lower(_encode(text), _NAME, replicas, partitions, function or "")
    first, _, rest = lines.partition("\n")
    if rest:
        raise InvalidArgumentError("the text holds several programs: lower one at a time")
    report: dict[str, Any] = json.loads(first)
    return report


def _encode(text: str | bytes) -> bytes:
    if not isinstance(text, str | bytes):
        hint = ": call its as_text()" if hasattr(text, "as_text") else ""
        raise TypeError(f"text must be a str or bytes, not {type(text).__name__}{hint}")
    return text.encode() if isinstance(text, str) else text


def _prepare(arrays: tuple[object, ...], types: Sequence[ArrayType]) -> tuple[object, ...]:
    if len(arrays) != len(types):
        return arrays
    return tuple(map(_prepare_one, arrays, types))


def _prepare_one(value: object, wanted: ArrayType) -> object:
    if isinstance(value, np.ndarray):
        return value if value.dtype.isnative else value.astype(value.dtype.newbyteorder("="))
    if type(value) not in (bool, int, float, complex, list, tuple):
        return value
    # Python's numbers have no width, so they take the argument's. Only a float may be rounded.
    given = np.asarray(value)
    family = next((each for each in _KINDS_TAKEN if each in wanted.dtype), "integer")
    if given.size and given.dtype.kind not in _KINDS_TAKEN.get(family, "biu"):
        return given
    converted = given.astype(dtype_named(wanted.dtype))
    is_exact = family in _KINDS_TAKEN or converted.tolist() == given.tolist()
    return converted if is_exact else given


def _to_numpy(value: Any) -> object:
    """Spares the ranks the import of JAX."""
    return np.asarray(value) if hasattr(value, "addressable_shards") else value


def _log_notes(program: Program, comm: Communicator | None) -> None:
    for note in program.notes if comm is None or comm.rank == 0 else ():
        logging.getLogger(__name__).warning("rankfold: note: %s", note)


def _run_once(
    comm: Communicator | None, program: Program, inputs: tuple[object, ...]
) -> list[Array]:
    runner = program.bind(comm)
    results = runner(*inputs)
    runner._native.finish()
    return results


def _run_for_parent(
    comm: Communicator, program: Program, inputs: tuple[object, ...]
) -> list[Array]:
    results = _run_once(comm, program, inputs)
    return results if comm.rank == 0 else []
