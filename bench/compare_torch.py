#!/usr/bin/env python3
"""Compares the backends "rankfold" and "gloo" through torch.distributed, each at its best."""

import argparse
import contextlib
import itertools
import signal
import sys
from pathlib import Path

from comparison.contenders import describe_processors
from comparison.options import list_of, whole_number
from torch_comparison import cases
from torch_comparison.contest import run_contest
from torch_comparison.processes import Workers
from torch_comparison.report import render
from torch_comparison.results import Results
from torch_comparison.settings import list_settings


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "--cases",
        type=list_of(str),
        default=cases.GROUPS,
        metavar="LIST",
        help=f"groups ({', '.join(cases.GROUPS)}) or cases, as ddp,all_reduce_8B",
    )
    add(
        "--ranks", type=list_of(whole_number(2)), default=cases.RANKS, metavar="LIST", help="as 2,4"
    )
    add("--rounds", type=whole_number(1), default=7, metavar="N", help="default: %(default)s")
    add(
        "--milliseconds",
        type=whole_number(1),
        default=30,
        metavar="N",
        help="for each setting in each round; default: %(default)s",
    )
    add("--defaults-only", action="store_true", help="try no other setting of either backend")
    add(
        "--json",
        type=Path,
        default=Path("build/torch_results.json"),
        metavar="FILE",
        help="default: %(default)s",
    )
    add("--list", action="store_true", help="print the cases")
    add("--show", type=Path, metavar="JSON", help="print earlier results and measure nothing")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    return parser


def measure(options: argparse.Namespace, chosen: list[cases.Case], results: Results) -> None:
    settings = list_settings(options.defaults_only)
    seconds = options.milliseconds / 1e3
    contests = list(itertools.product(options.ranks, chosen))
    with contextlib.closing(Workers()) as workers:
        results.conditions["libraries"] = workers.ask(settings[0], options.ranks[0], "versions")[0]
        for number, (ranks, case) in enumerate(contests, 1):
            print(f"[{number}/{len(contests)}] {case.name} on {ranks} ranks", file=sys.stderr)
            result = run_contest(case, ranks, settings, workers.ask, options.rounds, seconds)
            results.cases.append(result)


def compare(options: argparse.Namespace) -> Results:
    chosen = cases.select(options.cases)
    if not options.json.parent.is_dir():
        raise ValueError(f"--json: {options.json.parent} is not a directory")
    results = Results({"processors": describe_processors(), "rounds": str(options.rounds)})
    try:
        measure(options, chosen, results)
    except (ChildProcessError, ArithmeticError) as error:
        results.problems.append(str(error))
    except KeyboardInterrupt:
        results.problems.append("interrupted before the last case ended")
    results.save(options.json)
    print(f"wrote {options.json}", file=sys.stderr)
    return results


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.list:
            for case in cases.select(options.cases):
                print(f"{case.group:<14}{case.name}")
            return 0
        results = Results.load(options.show) if options.show else compare(options)
    except (ValueError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    print(render(results, options.markdown))
    return 1 if results.problems else 0


if __name__ == "__main__":
    sys.exit(main())
