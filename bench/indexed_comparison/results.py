"""Everything that a comparison measured, and its form as JSON."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from comparison.contenders import RANKFOLD

from .cases import SCALE


def is_ours(contender: str) -> bool:
    return contender.split()[0] == RANKFOLD


@dataclass
class CaseResult:
    """A contender's name is that of its library, then that of its form."""

    trial_us: dict[str, float] = field(default_factory=dict)
    rounds_us: dict[str, list[float]] = field(default_factory=dict)
    # The fewest page faults per call in any round.
    faults: dict[str, float] = field(default_factory=dict)
    # Why a contender did not run, or did not count.
    left_out: dict[str, str] = field(default_factory=dict)
    # What `rankfold bench` reported, for the case and for SCALE times the case.
    bench: dict[str, Any] = field(default_factory=dict)
    scaled_bench: dict[str, Any] = field(default_factory=dict)

    def median(self, contender: str) -> float:
        return statistics.median(self.rounds_us[contender])

    def our_time(self) -> float | None:
        return next(map(self.median, filter(is_ours, self.rounds_us)), None)

    def best_peer(self) -> str | None:
        peers = [name for name in self.rounds_us if not is_ours(name)]
        return min(peers, key=self.median, default=None)

    def speed_up(self) -> float | None:
        ours, peer = self.our_time(), self.best_peer()
        return self.median(peer) / ours if ours and peer else None

    def growth(self) -> tuple[float, float]:
        """By what factor the time grew with the size, and by what factor it should have.

        The second is above SCALE if a copy grew by more, as it does when data leaves a cache.
        """
        small, large = self.bench, self.scaled_bench
        growth = large["time_us"] / small["time_us"]
        return growth, max(SCALE, growth * large["of_copy"] / small["of_copy"])


@dataclass
class Results:
    conditions: dict[str, str] = field(default_factory=dict)
    cases: dict[str, CaseResult] = field(default_factory=dict)
    # Any of these makes the comparison fail.
    problems: list[str] = field(default_factory=list)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            document = json.loads(path.read_text())
            cases = {name: CaseResult(**entry) for name, entry in document["cases"].items()}
            return Results(**{**document, "cases": cases})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} does not hold the results of a comparison") from error
