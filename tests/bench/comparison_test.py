"""The comparison with MPI, with scripts standing in for the libraries."""

import contextlib
import io
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from comparison import contenders, launch, network_contenders
from comparison.cells import MIB, Cell, format_size, make_cells, parse_size
from comparison.contenders import RANKFOLD, Contender, Mpi, Option
from comparison.layouts import HOSTS, TCP, Traffic
from comparison.report import render
from comparison.results import CellTimes, Results
from comparison.tournament import Heat, Tournament

BUDGET = launch.Budget(milliseconds=1, min_samples=1)
SMALL, LARGE = CELLS = make_cells(["all_reduce"], 2, [8, 64 * MIB])

WORKER = """
import json, sys
for cell in sys.argv[3:]:
    time_us = {small_us} if cell.endswith(":8") else {large_us}
    print("a library's warning", end="")
    record = dict(cell=cell, ranks={ranks}, time_us=time_us, fence_ns=0, wrong={wrong})
    print(json.dumps(dict(record, traffic={traffic})))
"""


def script(name: str, source: str) -> Contender:
    return Contender(sys.executable, source, (Option(name, ("-S", "-c")),))


def library(
    name: str,
    small_us: float,
    large_us: float,
    ranks: int = 2,
    wrong: int = 0,
    traffic: tuple[int, int] = (0, 0),
) -> Contender:
    return script(
        name,
        WORKER.format(
            small_us=small_us, large_us=large_us, ranks=ranks, wrong=wrong, traffic=traffic
        ),
    )


def compete(ours: Contender, peers: list[Contender], results: Results | None = None) -> Results:
    results = results or Results()
    with contextlib.redirect_stderr(io.StringIO()):
        Tournament(results, BUDGET).run([Heat(2, CELLS, ours, peers)], rounds=3)
    return results


OURS = library(RANKFOLD, 1, 100)
PEERS = [library("latency", 8, 900), library("bandwidth", 14, 50), library("slow", 90, 900)]


class Comparison(unittest.TestCase):
    def test_each_cell_gets_its_own_best_peer(self) -> None:
        results = compete(OURS, PEERS)
        self.assertEqual(results.winners, {SMALL: "latency", LARGE: "bandwidth"})
        rounds = {name: len(times) for name, times in results.cells[SMALL].rounds.items()}
        self.assertEqual(rounds, {RANKFOLD: 3, "latency": 3, "bandwidth": 1})
        self.assertFalse(results.failed)
        self.assertIn(
            "geometric mean 2.00x (target 2.2: MISSED); "
            "worst 0.50x at 2 ranks, 64 MiB (target 1.0: MISSED)",
            render(results, markdown=False),
        )
        self.assertRegex(render(results, markdown=False), r"2 +8 B +1.00 +8.00 +8.00 +latency")
        page = render(results, markdown=True).replace("\N{MULTIPLICATION SIGN}", "x")
        self.assertIn(
            "| Size | 2 ranks |\n| --: | --: |\n| 8 B | 1.00 / 8.00 = 8.00x (1.0) |", page
        )
        self.assertIn("| all_reduce | 2.00x | 2.00x | 0.50x |", page)

    def test_shared_buffers_and_other_collectives_have_targets(self) -> None:
        results = compete(OURS, PEERS)
        results.cells[LARGE.as_shared()].rounds[RANKFOLD] = [10]
        for size, time_us in {8: 1, MIB: 9}.items():
            results.times(Cell("broadcast", 2, size)).rounds = {RANKFOLD: [10], "mpi": [time_us]}
        report = render(results, markdown=False)
        self.assertRegex(report, r"shared buffers: geometric mean 5.00x \(target 4.0: met")
        self.assertRegex(report, r"broadcast: .*1.4: MISSED.*worst 0.10x .*\(target 1.0: MISSED")

    def test_each_cell_shows_its_distance_to_the_limit(self) -> None:
        results = compete(OURS, PEERS)
        results.cells[LARGE.as_limit()].rounds[RANKFOLD] = [40]
        page = render(results, markdown=True)
        self.assertIn("| 64 MiB | 40.0 |", page)
        self.assertRegex(page, r"64 MiB \| 100 / 50.0 = 0.50. \(2.5\)")

    def test_the_largest_cells_screen_only_the_best_of_a_large_one(self) -> None:
        cells = make_cells(["all_reduce"], 2, [8, 64 * MIB, 16 * MIB])
        results = Results()
        heat = Heat(2, cells, None, PEERS[:2])
        with (
            mock.patch("comparison.tournament.GUIDED_SETTINGS", 1),
            contextlib.redirect_stderr(io.StringIO()),
        ):
            Tournament(results, BUDGET).run([heat], rounds=1)
        self.assertEqual([len(results.cells[cell].screening) for cell in cells], [2, 1, 2])
        self.assertEqual(results.winners[LARGE], "bandwidth")

    def test_saved_winners_spare_the_screening(self) -> None:
        earlier = compete(OURS, PEERS)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "results.json")
            earlier.save(path)
            self.assertEqual(Results.load(path), earlier)
            path.write_text("[]")
            self.assertRaisesRegex(ValueError, "does not hold", Results.load, path)
        results = compete(OURS, PEERS, Results(winners=earlier.winners))
        self.assertEqual(
            results.cells[LARGE], CellTimes({}, {RANKFOLD: [100] * 3, "bandwidth": [50] * 3})
        )

    def test_what_was_not_measured_again_is_carried_over(self) -> None:
        old, new = CellTimes({}, {RANKFOLD: [1]}), CellTimes({}, {RANKFOLD: [2]})
        earlier = Results(cells={SMALL: old, LARGE: old}, startup_ms=[7])
        results = Results(cells={SMALL: new})
        results.carry_over(earlier)
        self.assertEqual((results.cells, results.startup_ms), ({SMALL: new, LARGE: old}, [7]))
        self.assertIn("1 of 2 cells and the start-up time", render(results, markdown=False))
        results = Results(startup_ms=[9])
        results.carry_over(earlier)
        self.assertEqual(results.startup_ms, [9])

    def test_every_worker_is_told_the_processors(self) -> None:
        tell = script("tell", "import os; raise SystemExit(os.environ['BENCH_PROCESSORS'])")
        with mock.patch("os.sched_getaffinity", return_value={9, 2, 4}):
            self.assertEqual(launch.launch(tell, [], BUDGET).problems, ["exit status 1: 2 4 9"])

    def test_a_peer_that_fails_is_reported_and_passed_over(self) -> None:
        broken = [script("crash", "raise SystemExit('no memory')"), library("alone", 1, 1, ranks=1)]
        results = compete(OURS, [*broken, PEERS[0]])
        self.assertEqual(set(results.winners.values()), {"latency"})
        self.assertRegex(" ".join(results.problems), "crash.*no memory.*alone.*size was 1")
        self.assertFalse(results.failed)
        self.assertTrue(compete(OURS, broken).failed)

    def test_wrong_results_fail_the_comparison(self) -> None:
        results = compete(OURS, [library("hasty", 1, 1, wrong=5), PEERS[0]])
        self.assertTrue(results.failed)
        self.assertNotIn("hasty", results.winners.values())

    def test_a_ratio_across_a_change_in_the_machine_is_flagged(self) -> None:
        def report(peer_fence_ns: float) -> str:
            times = CellTimes(
                {}, {RANKFOLD: [1], "mpi": [2]}, {RANKFOLD: [80], "mpi": [peer_fence_ns]}
            )
            return render(Results(cells={SMALL: times, LARGE: times}), markdown=False)

        self.assertRegex(report(200), "measure again.*: 2 ranks, 8 B; 2 ranks, 64 MiB")
        self.assertEqual(report(200).count("again"), 1)
        self.assertNotIn("again", report(90))

    def test_only_rounds_in_the_same_state_of_the_machine_are_compared(self) -> None:
        times = CellTimes(
            rounds={RANKFOLD: [1, 4, 4, 4, 1], "mpi": [3, 3, 3, 9, 3], "rare": [2, 2]},
            fence_ns={
                RANKFOLD: [80, 170, 170, 170, 85],
                "mpi": [90, 80, 85, 170, 90],
                "rare": [80, 90],
            },
        )
        report = render(Results(cells={SMALL: times}), markdown=True)
        self.assertIn("= 2.00", report)
        self.assertNotIn("again", report)

    def test_a_job_that_hangs_is_stopped(self) -> None:
        with mock.patch.object(launch, "START_LIMIT_SECONDS", 0.1):
            outcome = launch.launch(script("stuck", "import time; time.sleep(600)"), [], BUDGET)
        self.assertRegex(outcome.problems[0], "stopped at its limit")

    def test_oversubscribed_peers_yield_or_are_left_out(self) -> None:
        mpis = [Mpi("openmpi", "5.0.1", "run", "worker"), Mpi("mpich", "4.0.2", "run", "worker")]
        with mock.patch.object(contenders, "processor_count", return_value=2):
            fitting, crowded = (contenders.peer_contenders(mpis, ranks) for ranks in (2, 3))
        self.assertIn("mpich-4.0.2 no-device", [peer.name for peer in fitting])
        self.assertFalse(any("mpi_yield_when_idle" in peer.command for peer in fitting))
        self.assertTrue(all("mpi_yield_when_idle" in peer.command for peer in crowded))
        self.assertEqual(
            [peer.name for peer in crowded if peer.applies_to(Cell("barrier", 3, 0))],
            ["openmpi-5.0.1", "openmpi-5.0.1 bound"],
        )

    def test_over_tcp_a_peer_that_goes_another_way_does_not_count(self) -> None:
        ours = library(RANKFOLD, 1, 100, traffic=(LARGE.size, 0))
        peers = [library("shm", 1, 1), library("tcp", 2, 80, traffic=(LARGE.size, 0))]
        results = compete(ours, peers, Results(layout=TCP.name))
        self.assertEqual(results.winners, {SMALL: "tcp", LARGE: "tcp"})
        self.assertEqual(set(results.cells), {SMALL, LARGE})
        report = render(results, markdown=False)
        self.assertRegex(report, r"1.26x \(target 1.15: met.*0.80x.*\(target 0.85: MISSED")
        self.assertIn("shm, 2 ranks: all_reduce:f32:8 did not go over TCP", report)
        self.assertTrue(compete(OURS, peers, Results(layout=TCP.name)).failed)

    def test_on_two_hosts_only_the_link_between_them_may_carry_data(self) -> None:
        size = LARGE.size
        self.assertIsNone(HOSTS.find_detour(LARGE, Traffic(loopback=900, others=size)))
        self.assertIn("did not go", HOSTS.find_detour(LARGE, Traffic(loopback=size, others=900)))
        self.assertIn("within a host", HOSTS.find_detour(LARGE, Traffic(size, size)))

    def test_on_two_hosts_open_mpi_also_tries_its_hierarchy(self) -> None:
        mpis = [Mpi("openmpi", "5.0.1", "run", "worker"), Mpi("mpich", "4.0.2", "run", "worker")]
        with mock.patch.object(contenders, "processor_count", return_value=4):
            peers = network_contenders.peer_contenders(HOSTS, mpis, 4)
        self.assertTrue(all("10.0.0.1:2,10.0.0.2:2" in peer.command for peer in peers))
        names = {
            peer.name.removeprefix("openmpi-5.0.1") for peer in peers if peer.applies_to(LARGE)
        }
        self.assertLessEqual({"", " han", " ring"}, names)
        self.assertFalse(names & {" doubling", " eager"})

    def test_sizes(self) -> None:
        sizes = [format_size(parse_size(word)) for word in ("8", "1536B", "64k", "2MiB")]
        self.assertEqual(sizes, ["8 B", "1536 B", "64 KiB", "2 MiB"])
        self.assertRaisesRegex(ValueError, "not a size", parse_size, "1.5M")


if __name__ == "__main__":
    unittest.main()
