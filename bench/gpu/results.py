"""The times of the cases, and their table."""

import statistics
from dataclasses import asdict, dataclass, field
from typing import Any

from comparison.tables import ABSENT, Section, format_time, render_sections, verdict

RANKFOLD = "rankfold"
FLOOR = "copy"


@dataclass
class Comparison:
    against: str
    time_us: float
    # That time over rankfold's.
    ratio: float
    target: float | None
    met: bool | None


@dataclass
class Result:
    name: str
    least_bytes: int = 0
    targets: dict[str, float | None] = field(default_factory=dict)
    rounds_us: dict[str, list[float]] = field(default_factory=dict)
    error: str = ""

    def time_us(self, contender: str) -> float:
        return statistics.median(self.rounds_us[contender])

    def comparisons(self) -> list[Comparison]:
        found = []
        for other, target in self.targets.items():
            ratio = self.time_us(other) / self.time_us(RANKFOLD)
            met = None if target is None else ratio >= target
            found.append(Comparison(other, self.time_us(other), ratio, target, met))
        return found

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "comparisons": [asdict(each) for each in self.comparisons()]}


def render(title: str, results: list[Result]) -> str:
    rows = [["case", "against", "its us", "rankfold us", "GB/s", "ratio", "target", ""]]
    rows += [_row(result, each) for result in results for each in result.comparisons()]
    verdicts = [each.met for result in results for each in result.comparisons()]
    notes = [f"Targets: {verdicts.count(True)} met, {verdicts.count(False)} missed."]
    notes += [f"{result.name} FAILED: {result.error}" for result in results if result.error]
    return render_sections([Section(title, rows, notes, number_columns=range(2, 7))], False)


def _row(result: Result, comparison: Comparison) -> list[str]:
    own_us = result.time_us(RANKFOLD)
    return [
        result.name,
        comparison.against,
        format_time(comparison.time_us),
        format_time(own_us),
        f"{result.least_bytes / own_us / 1e3:.0f}",
        f"{comparison.ratio:.2f}",
        ABSENT if comparison.target is None else f"{comparison.target:.2f}",
        "" if comparison.met is None else verdict(comparison.met),
    ]
