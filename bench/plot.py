#!/usr/bin/env python3
"""Draws the latency and bandwidth of all_reduce from the results of compare.py."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from comparison.cells import KIB, Cell, format_size
from comparison.results import Results
from comparison.speedups import Speedup, list_series

LARGEST_FOR_LATENCY = 64 * KIB
OURS = {"label": "rankfold", "color": "#0b5cad", "marker": "o"}
SHARED = {"label": "rankfold, shared buffers", "color": "#5db0f0", "marker": "^"}
THEIRS = {"label": "best tuned MPI", "color": "#c4571a", "marker": "s"}

Line = tuple[Mapping[str, str], dict[int, float]]


def times_by_size(cells: Mapping[Cell, Speedup], ranks: int, side: str) -> dict[int, float]:
    times = {cell.size: getattr(each, side) for cell, each in cells.items() if cell.ranks == ranks}
    return {size: time_us for size, time_us in times.items() if time_us}


def find_lines(results: Results, ranks: int) -> list[Line]:
    cells = {s.shared: s.cells for s in list_series(results) if s.collective == "all_reduce"}
    lines: list[Line] = [
        (SHARED, times_by_size(cells.get(True, {}), ranks, "ours")),
        (OURS, times_by_size(cells.get(False, {}), ranks, "ours")),
        (THEIRS, times_by_size(cells.get(False, {}), ranks, "theirs")),
    ]
    if not any(times for _, times in lines):
        raise ValueError(f"the results have no all_reduce on {ranks} ranks")
    return lines


def draw(axes: Axes, lines: list[Line], title: str, unit: str) -> None:
    for style, values in lines:
        if len(values) > 1:
            axes.plot(list(values), list(values.values()))[0].set(**style)
    axes.set_xscale("log")
    sizes = sorted({size for _, values in lines for size in values})
    axes.set_xticks(sizes, [format_size(size).replace(" ", "\n") for size in sizes])
    axes.set_xticks([], minor=True)
    axes.set(title=title, ylabel=unit)
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def make_figure(results: Results, ranks: int) -> Figure:
    lines = find_lines(results, ranks)
    latencies: list[Line] = [
        (style, {size: time for size, time in times.items() if size <= LARGEST_FOR_LATENCY})
        for style, times in lines
    ]
    bandwidths: list[Line] = [
        (style, {size: size / time / 1e3 for size, time in times.items() if size >= KIB})
        for style, times in lines
    ]
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw(left, latencies, f"all_reduce on {ranks} ranks: latency", "\N{MICRO SIGN}s")
    left.set_yscale("log")
    left.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    left.yaxis.set_major_formatter("{x:g}")
    left.set_yticks([], minor=True)
    draw(right, bandwidths, "bandwidth", "GB/s (size over time)")
    right.set_ylim(bottom=0)
    figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a JSON file of compare.py")
    parser.add_argument("picture", type=Path, help="the file to write: .svg, .png or .pdf")
    parser.add_argument("--ranks", type=int, default=2, metavar="N", help="default: %(default)s")
    options = parser.parse_args()
    try:
        figure = make_figure(Results.load(options.results), options.ranks)
        # The same results then give the same file, and its words stay text.
        with mpl.rc_context({"svg.hashsalt": "rankfold", "svg.fonttype": "none"}):
            undated = {"Date": None} if options.picture.suffix == ".svg" else None
            figure.savefig(options.picture, metadata=undated)
    except (ValueError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
