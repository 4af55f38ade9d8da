"""The comparison of the indexed ops, with tables standing in for the libraries."""

import math
import tempfile
import unittest
from pathlib import Path
from typing import Any

from indexed_comparison import cases
from indexed_comparison.contest import WRONG, dissenters, finalists, run_contest
from indexed_comparison.report import render
from indexed_comparison.results import CaseResult, Results

CORE = [case.name for case in cases.GROUPS["core"]]


class Library:
    """Each form has a checksum and a time, or an error."""

    def __init__(self, turns: list[str], **forms: tuple[int, float] | str) -> None:
        self._turns, self._forms = turns, forms

    def ask(self, *request: Any) -> Any:
        if request[0] == "measure":
            self._turns.append(request[1])
            return {"time_us": self._forms[request[1]][1], "faults": 0}
        return {
            name: {"error": form}
            if isinstance(form, str)
            else {"checksum": form[0], "time_us": form[1]}
            for name, form in self._forms.items()
        }


def with_speed_ups(ratios: dict[str, float]) -> Results:
    times = {name: {"rankfold call": [100], "jax op": [100 * x]} for name, x in ratios.items()}
    return Results(cases={name: CaseResult(rounds_us=each) for name, each in times.items()})


def grown(time_us: float, of_copy: float) -> Results:
    small = {"time_us": 100, "of_copy": 1, "variant": "small"}
    large = {"time_us": time_us, "of_copy": of_copy, "variant": "large"}
    return Results(cases={CORE[0]: CaseResult(bench=small, scaled_bench=large)})


class Cases(unittest.TestCase):
    def test_names_are_unique(self) -> None:
        self.assertEqual(len(cases.CASES), sum(map(len, cases.GROUPS.values())))

    def test_are_chosen_by_group_or_by_the_start_of_a_name(self) -> None:
        self.assertEqual([case.name for case in cases.select(["pool_2x2", "core"])], CORE)
        self.assertEqual(len(cases.select(["pool_2x2"])), 2)
        with self.assertRaisesRegex(ValueError, "--cases.*'sort'"):
            cases.select(["sort"])

    def test_arguments_leave_out_the_defaults(self) -> None:
        self.assertEqual(
            " ".join(cases.CASES["pool_global_nhwc"].arguments),
            "max_pool --x 64x7x7x2048 --global 2 --channels-last",
        )

    def test_scaling_multiplies_the_data_and_the_work_once(self) -> None:
        def sizes(case: cases.Case) -> list[int]:
            work = case.updates_shape if case.op.startswith("scatter") else case.out_shape
            return [math.prod(case.x), math.prod(work)]

        for case in cases.CASES.values():
            self.assertEqual(sizes(case.scaled(7)), [7 * size for size in sizes(case)], case.name)


class Contest(unittest.TestCase):
    def test_each_library_has_one_vote_on_the_result(self) -> None:
        checksums = {"rankfold a": 1, "numpy a": 1, "torch a": 2, "torch b": 2, "torch c": 2}
        self.assertEqual(dissenters(checksums), ["torch a", "torch b", "torch c"])
        self.assertEqual(dissenters({"rankfold a": 1, "numpy a": 2, "jax a": 2}), ["rankfold a"])
        self.assertEqual(dissenters({"rankfold a": 1, "numpy a": 2}), ["rankfold a", "numpy a"])
        self.assertEqual(dissenters({"rankfold a": 1}), [])

    def test_peers_are_cut_by_the_best_peer_and_rankfold_never(self) -> None:
        for ours in (1, 99):
            trial = {"jax a": 21, "torch a": 19, "rankfold a": ours, "numpy a": 10}
            self.assertEqual(finalists(trial), ["rankfold a", "numpy a", "torch a"])

    def test_only_right_and_hopeful_forms_take_turns(self) -> None:
        turns: list[str] = []
        workers = {
            "rankfold": Library(turns, ours=(1, 10)),
            "torch": Library(turns, good=(1, 30), slow=(1, 900), racy=(2, 5), absent="no bf16"),
        }
        result = run_contest(CORE[0], workers, rounds=3, seconds=0)
        self.assertEqual(turns, ["ours", "good", "good", "ours", "ours", "good"])
        self.assertEqual(result.left_out, {"torch absent": "no bf16", "torch racy": WRONG})
        self.assertEqual((result.best_peer(), result.speed_up()), ("torch good", 3))
        self.assertIn("torch racy does not count", render(Results(cases={CORE[0]: result}), False))


class Report(unittest.TestCase):
    def test_the_speed_up_is_a_ratio_of_medians(self) -> None:
        times = {"rankfold call": [4, 90, 5], "torch a": [1, 30, 31], "jax a": [20, 19, 99]}
        result = CaseResult(rounds_us=times, bench={"of_copy": 0.5, "variant": "rows"})
        self.assertIn(
            f"| {CORE[0]} | 5.00 | 20.0 | 4.00 | 0.50 | jax a | rows |",
            render(Results(cases={CORE[0]: result}), markdown=True),
        )

    def test_the_mean_is_geometric_and_judged_only_on_the_whole_group(self) -> None:
        ratios = dict.fromkeys(CORE, 1.9)
        self.assertIn("1.90x (target 2.5: MISSED)", render(with_speed_ups(ratios), False))
        ratios[CORE[0]] *= 2 ** len(CORE)
        self.assertIn("3.80x (target 2.5: met)", render(with_speed_ups(ratios), False))
        text = render(with_speed_ups({CORE[0]: 2, CORE[1]: 8}), False)
        self.assertIn("geometric mean of 2 of 13 cases 4.00x\n", text)

    def test_every_case_below_the_target_is_named(self) -> None:
        ratios = {"scatter_add_1d": 0.82, "gather_rows_16": 0.85, "gather_columns": 1.05}
        text = render(with_speed_ups(ratios), False)
        self.assertIn("worst 0.82x at scatter_add_1d (target 1.0: MISSED)", text)
        self.assertIn("also 0.85x at gather_rows_16 (target 1.0: MISSED)", text)
        self.assertNotIn("at gather_columns", text)

    def test_growth_allows_for_a_copy_that_slows_too(self) -> None:
        self.assertRegex(render(grown(1500, 2), False), r"worst 0.50x linear .*: met")
        self.assertRegex(render(grown(1500, 0.1), False), r"worst 1.50x linear .*: met")
        self.assertRegex(render(grown(5000, 0.8), False), r"worst 1.25x linear .*: met")
        self.assertRegex(render(grown(5000, 0.2), False), r"worst 5.00x linear .*: MISSED")

    def test_results_survive_their_file(self) -> None:
        results = with_speed_ups({CORE[0]: 2})
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "results.json"
            results.save(path)
            self.assertEqual(Results.load(path), results)
            path.write_text("[]")
            with self.assertRaisesRegex(ValueError, "does not hold the results"):
                Results.load(path)


if __name__ == "__main__":
    unittest.main()
