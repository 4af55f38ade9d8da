"""A collective in a program, beside the direct call on the same bytes."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import rankfold

HEADER = ("Collective", "Operand", "Direct, µs", "In a program, µs", "Ratio")

_CALLS = 50
_SUM = """({
^bb0(%a: tensor<f32>, %b: tensor<f32>):
  %s = stablehlo.add %a, %b : tensor<f32>
  stablehlo.return %s : tensor<f32>
})"""


class Case(NamedTuple):
    op: str
    attributes: str
    operand: tuple[int, ...]
    result: tuple[int, ...]
    direct: Callable[[Any, Any, Any], object]
    label: str = ""


def _cases(ranks: int, count: int) -> Iterator[Case]:
    """The larger of operand and result has that many elements."""
    groups = f"replica_groups = dense<[{list(range(ranks))}]> : tensor<1x{ranks}xi64>"
    ring = [[rank, (rank + 1) % ranks] for rank in range(ranks)]
    pairs = f"source_target_pairs = dense<{ring}> : tensor<{ranks}x2xi64>"
    same = (count,), (count,)
    yield Case("all_reduce", f"{_SUM} {{{groups}}}", *same, lambda c, x, y: c.all_reduce(x, out=y))
    yield Case("collective_broadcast", f"{{{groups}}}", *same, _broadcast)
    yield Case("collective_reduce", f"{_SUM} {{{groups}}}", *same, _reduce)
    yield Case("collective_permute", f"{{{pairs}}}", *same, _pass_on)
    for outer in ((), (4,), (256,)):
        dim, label = len(outer), " (inner)" if outer else ""
        length = count // ranks // (outer[0] if outer else 1)
        whole, part = (*outer, length * ranks), (*outer, length)
        attributes = f"{{{groups}, all_gather_dim = {dim}}}"
        yield Case("all_gather", attributes, part, whole, _all_gather, label)
        attributes = f"{_SUM} {{{groups}, scatter_dimension = {dim}}}"
        yield Case("reduce_scatter", attributes, whole, part, _reduce_scatter, label)
        dims = f"split_dimension = {dim}, concat_dimension = {dim}, split_count = {ranks}"
        yield Case("all_to_all", f"{{{groups}, {dims}}}", whole, whole, _all_to_all, label)


def _broadcast(comm: Any, x: Any, y: Any) -> object:
    return comm.broadcast(x, root=0, out=x if comm.rank == 0 else y)


def _reduce(comm: Any, x: Any, y: Any) -> object:
    return comm.reduce(x, root=0, out=y)


def _pass_on(comm: Any, x: Any, y: Any) -> object:
    return comm.permute(x, [(rank, (rank + 1) % comm.size) for rank in range(comm.size)], out=y)


def _all_gather(comm: Any, x: Any, y: Any) -> object:
    return comm.all_gather(x, out=y)


def _reduce_scatter(comm: Any, x: Any, y: Any) -> object:
    return comm.reduce_scatter(x, out=y)


def _all_to_all(comm: Any, x: Any, y: Any) -> object:
    return comm.all_to_all(x, out=y)


def _tensor(shape: tuple[int, ...]) -> str:
    return f"tensor<{'x'.join(map(str, shape))}xf32>"


def _program(case: Case) -> str:
    signature = f"({_tensor(case.operand)}) -> {_tensor(case.result)}"
    op = f'"stablehlo.{case.op}"(%x) {case.attributes} : {signature}\n'
    return f"func.func @main(%x: {_tensor(case.operand)}) {{\n{op * _CALLS}return\n}}"


def _page_aligned(shape: tuple[int, ...]) -> Any:
    room = np.ones(int(np.prod(shape)) + 1024, np.float32)
    return room[-room.ctypes.data % 4096 // 4 :][: int(np.prod(shape))]


def _time_case(comm: rankfold.Communicator, case: Case, rounds: int) -> list[str]:
    x, y = _page_aligned(case.operand), _page_aligned(case.result)
    runner = rankfold.hlo.Program(_program(case), replicas=comm.size).bind(comm)
    sides = (
        lambda: [case.direct(comm, x, y) for _ in range(_CALLS)],
        lambda: runner(x.reshape(case.operand)),
    )
    seconds = np.empty((rounds, 2))
    for turn, side in np.ndindex(rounds, 2):
        comm.barrier()
        start = time.perf_counter()
        sides[side]()
        seconds[turn, side] = time.perf_counter() - start
    slowest = comm.all_reduce(seconds, "max") / _CALLS * 1e6
    direct, program = np.median(slowest, 0)
    ratio = np.median(slowest[:, 1] / slowest[:, 0])
    operand = "x".join(map(str, case.operand))
    return [case.op + case.label, operand, f"{direct:.1f}", f"{program:.1f}", f"{ratio:.2f}"]


def _time_all(comm: rankfold.Communicator, count: int, rounds: int) -> list[list[str]]:
    return [_time_case(comm, case, rounds) for case in _cases(comm.size, count)]


def measure(ranks: int, size: int, rounds: int) -> list[list[str]]:
    return rankfold.spawn(_time_all, ranks, (size // 4, rounds), timeout=600)[0]
