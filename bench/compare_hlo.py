"""Times the StableHLO front end: parsing, collectives in programs, and a whole program beside XLA.

A ratio is rankfold's time over the other's, so less is better.
"""

import argparse
import os
from collections.abc import Iterable, Sequence

from hlo_comparison import collectives, parsing, tensor_parallel

PARTS = ("parsing", "collectives", "tensor_parallel")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--ranks", type=int, nargs="+", default=sorted({max(2, min(cores, 4)), 4}))
    parser.add_argument("--quick", action="store_true", help="Only show that it all runs")
    options = parser.parse_args()
    quick: bool = options.quick

    if "parsing" in options.only:
        print_table(parsing.HEADER, parsing.measure(*((5, 1) if quick else (1000, 5))))
    if "collectives" in options.only:
        rows = collectives.measure(options.ranks[0], 1 << 20, 1 if quick else 101)
        print_table(collectives.HEADER, rows)
    if "tensor_parallel" in options.only:
        shapes = (
            [(8, 32)] if quick else [(64, 256), (1, 1024), (16, 1024), (512, 1024), (2048, 512)]
        )
        effort = (1, 0.0) if quick else (5, 0.5)
        all_ranks = options.ranks[:1] if quick else options.ranks
        print_table(
            tensor_parallel.HEADER,
            (row for n in all_ranks for row in tensor_parallel.measure(n, shapes, *effort)),
        )


if __name__ == "__main__":
    main()
