"""Everything that a comparison measured, and its form as JSON."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .cases import Case


@dataclass
class CaseResult:
    """Microseconds per call on the slowest rank, by the name of the setting."""

    case: Case
    ranks: int
    trial_us: dict[str, float] = field(default_factory=dict)
    rounds_us: dict[str, list[float]] = field(default_factory=dict)

    def median(self, setting: str) -> float:
        return statistics.median(self.rounds_us[setting])

    def best(self, backend: str) -> str:
        return min((name for name in self.rounds_us if name.split()[0] == backend), key=self.median)


@dataclass
class Results:
    conditions: dict[str, str] = field(default_factory=dict)
    cases: list[CaseResult] = field(default_factory=list)
    # Any of these makes the comparison fail.
    problems: list[str] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            document = json.loads(path.read_text())
            cases = [CaseResult(Case(**each.pop("case")), **each) for each in document["cases"]]
            return Results(**{**document, "cases": cases})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} does not hold the results of a comparison") from error
