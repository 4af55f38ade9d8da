#!/usr/bin/env python3
"""Compares rankfold with Open MPI and MPICH. docs/benchmarking.md describes the method."""

import argparse
import contextlib
import signal
import sys
from pathlib import Path

from comparison import contenders, hosts, network_contenders
from comparison.cells import STARTUP_RANKS, make_cells
from comparison.contenders import Mpi
from comparison.isolation import enter_network_namespace
from comparison.launch import Budget
from comparison.layouts import HOSTS, LAYOUTS, SHM, Layout
from comparison.options import make_parser
from comparison.report import render
from comparison.results import Results
from comparison.tournament import Heat, Tournament

MIN_SAMPLES = 3


def choose_mpis(build_dir: Path, prefixes: list[str]) -> list[Mpi]:
    try:
        found = contenders.load_mpis(build_dir)
    except FileNotFoundError as error:
        raise ValueError(f"{build_dir} is not a build with RANKFOLD_BUILD_BENCHMARKS=ON") from error
    if prefixes == ["none"]:
        return []
    for prefix in filter(None, prefixes):
        if not any(mpi.name.startswith(prefix) for mpi in found):
            names = ", ".join(mpi.name for mpi in found) or "no MPI"
            raise ValueError(f"--peers: no name starts with '{prefix}'; the build found {names}")
    return [mpi for mpi in found if mpi.name.startswith(tuple(prefixes))]


def describe_conditions(options: argparse.Namespace, mpis: list[Mpi]) -> dict[str, str]:
    return {
        "processors": contenders.describe_processors(),
        "layout": LAYOUTS[options.layout].description,
        "peers": ", ".join(mpi.name for mpi in mpis) or "none",
        "rounds": str(options.rounds),
        "malloc": "tuned for all" if options.tuned_malloc else "tuned for the peers only",
    }


def make_heat(options: argparse.Namespace, layout: Layout, mpis: list[Mpi], ranks: int) -> Heat:
    if layout == HOSTS and ranks % 2 != 0:
        raise ValueError(f"--ranks: two hosts cannot share {ranks} ranks evenly")
    build_dir = options.build_dir.resolve()
    if layout == SHM:
        ours = contenders.rankfold_contender(build_dir, ranks, options.tuned_malloc)
        peers = contenders.peer_contenders(mpis, ranks)
    else:
        ours = network_contenders.rankfold_contender(layout, build_dir, ranks, options.tuned_malloc)
        peers = network_contenders.peer_contenders(layout, mpis, ranks)
    cells = make_cells(options.collectives or layout.collectives, ranks, options.sizes)
    return Heat(ranks, cells, None if options.peers_only else ours, peers)


def isolate(layout: Layout, has_peers: bool, results: Results) -> None:
    if (layout == SHM and not has_peers) or enter_network_namespace():
        return
    if layout != SHM:
        raise ValueError(f"--layout {layout.name} needs unshare -n, which is not permitted")
    warning = "unshare -n is not permitted, so the peers are only told to keep to loopback"
    results.conditions["network"] = warning
    print(warning, file=sys.stderr)


def compare(options: argparse.Namespace) -> Results:
    build_dir = options.build_dir.resolve()
    layout = LAYOUTS[options.layout]
    mpis = choose_mpis(build_dir, options.peers)
    if layout == HOSTS:
        mpis = [mpi for mpi in mpis if mpi.family == "openmpi"]
    suffix = "" if layout == SHM else f"-{layout.name}"
    output = options.json or build_dir / f"bench/results{suffix}.json"
    if not output.parent.is_dir():
        raise ValueError(f"--json: {output.parent} is not a directory")
    results = Results(describe_conditions(options, mpis), layout=layout.name)
    earlier = Results.load(options.reuse) if options.reuse else Results(layout=layout.name)
    if earlier.layout != layout.name:
        raise ValueError(f"--reuse: {options.reuse} was measured with --layout {earlier.layout}")
    results.winners = dict(earlier.winners)
    heats = [make_heat(options, layout, mpis, ranks) for ranks in options.ranks or layout.ranks]
    isolate(layout, bool(mpis), results)

    tournament = Tournament(results, Budget(options.milliseconds, MIN_SAMPLES))
    for heat in heats:
        if layout == SHM and heat.ranks == STARTUP_RANKS and heat.rankfold:
            tournament.time_startup(heat.rankfold, heat.ranks, options.rounds)
    try:
        with hosts.second_host() if layout == HOSTS else contextlib.nullcontext():
            tournament.run(heats, options.rounds)
    except KeyboardInterrupt:
        results.problems.append("interrupted before the last round ended")
        results.failed = True
    results.carry_over(earlier)
    results.save(output)
    print(f"wrote {output}", file=sys.stderr)
    return results


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    # As an exception, SIGTERM also ends the job that is running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        results = Results.load(options.show) if options.show else compare(options)
    except (ValueError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(render(results, options.markdown))
    return 1 if results.failed else 0


if __name__ == "__main__":
    sys.exit(main())
