#!/usr/bin/env python3
"""Compares rankfold's gather, scatter and max-pool with PyTorch, ONNX Runtime, NumPy and JAX."""

import argparse
import contextlib
import signal
import sys
from pathlib import Path

from comparison.contenders import RANKFOLD, describe_processors
from comparison.options import list_of, whole_number
from indexed_comparison import cases
from indexed_comparison.contest import run_contest
from indexed_comparison.processes import PEERS, WorkerProcess, confine, run_bench
from indexed_comparison.report import render
from indexed_comparison.results import Results, is_ours

LIBRARIES = (RANKFOLD, *PEERS)


def library_name(word: str) -> str:
    if word not in LIBRARIES:
        raise argparse.ArgumentTypeError(f"'{word}' is not one of {', '.join(LIBRARIES)}")
    return word


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build-dir", type=Path, default=Path("build/release"), metavar="DIR")
    add(
        "--cases",
        type=list_of(str),
        default=list(cases.GROUPS),
        metavar="LIST",
        help="core, general, or the starts of names, as gather,pool_3x3",
    )
    add(
        "--contenders",
        type=list_of(library_name),
        default=LIBRARIES,
        metavar="LIST",
        help=f"some of {', '.join(LIBRARIES)}",
    )
    add("--threads", type=whole_number(1), default=2, metavar="N", help="default: %(default)s")
    add("--rounds", type=whole_number(1), default=5, metavar="N", help="default: %(default)s")
    add(
        "--milliseconds",
        type=whole_number(1),
        default=40,
        metavar="N",
        help="for each contender in each round; default: %(default)s",
    )
    add("--scaling", action="store_true", help=f"also time rankfold at {cases.SCALE}x the sizes")
    add("--json", type=Path, metavar="FILE", help="default: DIR/indexed_results.json")
    add("--list", action="store_true", help="print the cases as arguments of `rankfold bench`")
    add("--show", type=Path, metavar="JSON", help="print earlier results and measure nothing")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    return parser


def measure(options: argparse.Namespace, chosen: list[cases.Case], results: Results) -> None:
    build_dir = options.build_dir.resolve()
    with contextlib.ExitStack() as stack:
        workers = {
            name: stack.enter_context(contextlib.closing(WorkerProcess(name, build_dir)))
            for name in options.contenders
        }
        versions = [f"{name} {worker.ask('version')}" for name, worker in workers.items()]
        results.conditions["libraries"] = ", ".join(versions)
        for number, case in enumerate(chosen, 1):
            print(f"[{number}/{len(chosen)}] {case.name}", file=sys.stderr)
            result = run_contest(case.name, workers, options.rounds, options.milliseconds / 1e3)
            results.cases[case.name] = result
            results.problems += [
                f"{case.name}: {name}: {why}"
                for name, why in result.left_out.items()
                if is_ours(name)
            ]
            if set(PEERS) <= set(workers) and not result.best_peer():
                results.problems.append(f"{case.name}: no peer finished")
    for case in chosen:
        result = results.cases[case.name]
        if result.our_time():
            result.bench = run_bench(build_dir, case)
            if options.scaling:
                result.scaled_bench = run_bench(build_dir, case.scaled(cases.SCALE))


def compare(options: argparse.Namespace) -> Results:
    chosen = cases.select(options.cases)
    if RANKFOLD in options.contenders and not (options.build_dir / "bin/rankfold").exists():
        raise ValueError(f"--build-dir: {options.build_dir} holds no build of rankfold")
    output = options.json or options.build_dir / "indexed_results.json"
    if not output.parent.is_dir():
        raise ValueError(f"--json: {output.parent} is not a directory")
    confine(options.threads)
    results = Results({"processors": describe_processors(), "rounds": str(options.rounds)})
    try:
        measure(options, chosen, results)
    except ChildProcessError as error:
        results.problems.append(str(error))
    except KeyboardInterrupt:
        results.problems.append("interrupted before the last case ended")
    results.save(output)
    print(f"wrote {output}", file=sys.stderr)
    return results


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.list:
            for case in cases.select(options.cases):
                print(f"{case.name:<24}{' '.join(case.arguments)}")
            return 0
        results = Results.load(options.show) if options.show else compare(options)
    except (ValueError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    print(render(results, options.markdown))
    return 1 if results.problems else 0


if __name__ == "__main__":
    sys.exit(main())
