"""Pickles closures, lambdas and what a script or a notebook defines."""

import marshal
from types import CodeType
from typing import Any, BinaryIO

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        # cloudpickle would drop the name of the code's file, which tracebacks need.
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def dump(value: object, file: BinaryIO) -> None:
    _Pickler(file).dump(value)
