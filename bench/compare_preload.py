#!/usr/bin/env python3
"""Times one MPI program with and without rankfold preloaded. See docs/mpi_performance.md."""

import argparse
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median

from comparison import contenders
from comparison.cells import KIB, MIB, Cell, format_size, make_cells, parse_size
from comparison.contenders import Contender, Mpi, Option
from comparison.isolation import enter_network_namespace
from comparison.launch import Budget, launch
from comparison.tables import ABSENT, Section, at_least, render_sections

# By the names that the worker knows.
FUNCTIONS = {
    "all_reduce": "Allreduce",
    "reduce": "Reduce",
    "reduce_scatter": "Reduce_scatter_block",
    "reduce_scatter_v": "Reduce_scatter",
    "scan": "Scan",
    "exclusive_scan": "Exscan",
    "broadcast": "Bcast",
    "gather": "Gather",
    "gather_v": "Gatherv",
    "scatter": "Scatter",
    "scatter_v": "Scatterv",
    "all_gather": "Allgather",
    "all_gather_v": "Allgatherv",
    "all_to_all": "Alltoall",
    "all_to_all_v": "Alltoallv",
    "all_to_all_w": "Alltoallw",
    "barrier": "Barrier",
}
SIZES = (8, KIB, 64 * KIB, MIB, 16 * MIB)
ALL_REDUCE_TARGET = 1.5
MIN_SAMPLES = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, default=Path("build/release"))
    parser.add_argument("--collectives", nargs="+", choices=FUNCTIONS, default=list(FUNCTIONS))
    parser.add_argument("--ranks", nargs="+", type=int, default=[2, 4])
    parser.add_argument("--sizes", nargs="+", type=parse_size, default=SIZES)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--milliseconds", type=float, default=10, help="for a cell in each round")
    parser.add_argument("--markdown", action="store_true")
    return parser.parse_args()


def measure(
    plain: Contender, library: Path, cells: list[Cell], options: argparse.Namespace
) -> dict[Cell, float]:
    """Gives each cell's speed-up: the median over the rounds, in which the two sides take turns."""
    preload = Option(arguments=("env", f"LD_PRELOAD={library}"))
    sides = {"plain": plain, "preloaded": replace(plain, options=(*plain.options, preload))}
    ratios = defaultdict(list)
    for turn in range(options.rounds):
        times = {}
        for name in sorted(sides, reverse=turn % 2 == 1):
            outcome = launch(sides[name], cells, Budget(options.milliseconds, MIN_SAMPLES))
            if outcome.problems:
                raise ValueError(f"{plain.name}, {name}: {'; '.join(outcome.problems)}")
            times[name] = outcome.times_us
        for cell in cells:
            ratios[cell].append(times["plain"][cell] / times["preloaded"][cell])
    return {cell: median(each) for cell, each in ratios.items()}


def tabulate(mpi: Mpi, speedups: dict[Cell, float], options: argparse.Namespace) -> Section:
    ranks = sorted({cell.ranks for cell in speedups})
    rows = [["function", "mean", *map(format_size, options.sizes)]]
    means = {}
    for collective in options.collectives:
        own = {cell: ratio for cell, ratio in speedups.items() if cell.collective == collective}
        means[collective] = geometric_mean(own.values())
        by_size = (
            " / ".join(f"{ratio:.2f}" for cell, ratio in own.items() if cell.size == size)
            for size in options.sizes
        )
        rows.append(
            [
                FUNCTIONS[collective],
                f"{means[collective]:.2f}",
                *(text or ABSENT for text in by_size),
            ]
        )
    lowest = min(means, key=means.__getitem__)
    notes = [f"lowest mean: {FUNCTIONS[lowest]} {means[lowest]:.2f}{at_least(means[lowest], 1.0)}"]
    if mean := means.get("all_reduce"):
        notes.append(f"Allreduce: {mean:.2f}{at_least(mean, ALL_REDUCE_TARGET)}")
    title = f"{mpi.name}, {' / '.join(map(str, ranks))} ranks"
    return Section(title, rows, notes, number_columns=range(1, len(rows[0])))


def compare(options: argparse.Namespace) -> list[Section]:
    build_dir = options.build_dir.resolve()
    # The build makes a library for the first of each family.
    mpis = {mpi.family: mpi for mpi in reversed(contenders.load_mpis(build_dir))}
    sections = []
    for mpi in mpis.values():
        library = build_dir / f"lib/librankfold_mpi_{mpi.family}.so"
        if not library.exists():
            raise ValueError(f"the build has no {library}")
        speedups: dict[Cell, float] = {}
        for ranks in options.ranks:
            # The first setting is the MPI's own choice of algorithms.
            for plain in contenders.peer_contenders([mpi], ranks)[:1]:
                cells = make_cells(options.collectives, ranks, options.sizes)
                speedups |= measure(plain, library, cells, options)
        if speedups:
            sections.append(tabulate(mpi, speedups, options))
    return sections


def main() -> int:
    options = parse_arguments()
    if not enter_network_namespace():
        print(
            "unshare -n is not permitted, so MPI is only told to keep to loopback", file=sys.stderr
        )
    try:
        print(render_sections(compare(options), options.markdown))
    except (ValueError, OSError) as error:
        print(f"compare_preload.py: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
