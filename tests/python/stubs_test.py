"""The stubs say what the native module has."""

import ast
from pathlib import Path

import pytest

import rankfold
from rankfold import _native

STUB = ast.parse((Path(rankfold.__file__).parent / "_native.pyi").read_text())
CLASSES = {n.name: n for n in STUB.body if isinstance(n, ast.ClassDef) and n.name[0] != "_"}


def parameters(function):
    """The names of those that go by position, and of all."""
    by_position = [argument.arg for argument in function.args.args]
    return by_position, {*by_position, *(argument.arg for argument in function.args.kwonlyargs)}


@pytest.mark.parametrize("name", ["", *CLASSES])
def test_names_and_parameters_agree(name):
    scope, stub = (getattr(_native, name), CLASSES[name]) if name else (_native, STUB)
    declared = [n for n in stub.body if isinstance(n, ast.FunctionDef) and n.name[0] != "_"]
    present = {each for each in vars(scope) if each[0] != "_" and each not in CLASSES}
    assert {function.name for function in declared} == present
    for function in declared:
        member = getattr(scope, function.name)
        if isinstance(member, property):
            continue
        native = ast.parse(f"{member.__nb_signature__[0][0]}: ...".replace("\\", "")).body[0]
        (positions, names), (native_positions, native_names) = map(parameters, (function, native))
        assert positions == native_positions[: len(positions)] or native.args.posonlyargs
        extra = {"out_of_range", "negative_indices", "threads"} if function.args.kwarg else set()
        assert names - {"self"} == native_names - extra - {"self"}
