"""The command line of compare.py."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from . import cells
from .layouts import LAYOUTS, SHM

T = TypeVar("T")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="Compares rankfold with each MPI that the build found, each at its best."
    )
    add = parser.add_argument
    add("--build-dir", type=Path, default=Path("build/release"), metavar="DIR")
    add(
        "--layout",
        choices=LAYOUTS,
        default=SHM.name,
        help="; ".join(f"{name}: {layout.description}" for name, layout in LAYOUTS.items()),
    )
    add(
        "--collectives",
        type=list_of(_collective),
        metavar="LIST",
        help=f"some of {', '.join(cells.COLLECTIVES)}",
    )
    add("--ranks", type=list_of(whole_number(2)), metavar="LIST", help="as 2,4")
    add(
        "--sizes",
        type=list_of(_size),
        default=cells.SIZES,
        metavar="LIST",
        help="as 8,64K,16M",
    )
    add(
        "--peers",
        type=list_of(str),
        default=[""],
        metavar="LIST",
        help="the starts of names, as openmpi-5,mpich; or none",
    )
    add("--rounds", type=whole_number(1), default=5, metavar="N", help="default: %(default)s")
    add(
        "--milliseconds",
        type=whole_number(1),
        default=20,
        metavar="N",
        help="for each cell in each round; default: %(default)s",
    )
    add("--reuse", type=Path, metavar="JSON", help="run only its winners; keep its other cells")
    add("--peers-only", action="store_true", help="leave rankfold out")
    add("--tuned-malloc", action="store_true", help="give rankfold the malloc tunables too")
    add("--json", type=Path, metavar="FILE", help="default: DIR/bench/results[-LAYOUT].json")
    add("--show", type=Path, metavar="JSON", help="print earlier results and measure nothing")
    add("--markdown", action="store_true", help="print the tables of docs/performance.md")
    return parser


def list_of(parse: Callable[[str], T]) -> Callable[[str], list[T]]:
    return lambda text: list(dict.fromkeys(parse(word) for word in text.split(",")))


def whole_number(minimum: int) -> Callable[[str], int]:
    def parse(word: str) -> int:
        if not word.isdecimal() or int(word) < minimum:
            raise argparse.ArgumentTypeError(f"'{word}' is not a whole number of {minimum} or more")
        return int(word)

    return parse


def _collective(word: str) -> str:
    if word not in cells.COLLECTIVES:
        raise argparse.ArgumentTypeError(f"'{word}' is not one of {', '.join(cells.COLLECTIVES)}")
    return word


def _size(word: str) -> int:
    try:
        return cells.parse_size(word)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
