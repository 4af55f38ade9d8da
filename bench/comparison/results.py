"""Everything that a comparison measured, and its form as JSON."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .cells import Cell
from .contenders import RANKFOLD
from .layouts import LAYOUTS, SHM

FENCE_TOLERANCE = 1.5
# That each side needs in one state of the machine, for its other rounds to be left out.
FEWEST_LIKE_ROUNDS = 2


@dataclass
class CellTimes:
    """Microseconds per call, by the name of the contender."""

    screening: dict[str, float] = field(default_factory=dict)
    rounds: dict[str, list[float]] = field(default_factory=dict)
    # In each round, what the benchmark's fence took just after the cell, if each rank had a core.
    fence_ns: dict[str, list[float]] = field(default_factory=dict)

    def median(self, name: str) -> float | None:
        return statistics.median(self.rounds[name]) if name in self.rounds else None

    def best_peer(self) -> str | None:
        """The fastest of those that ran the most rounds."""

        def standing(name: str) -> tuple[int, float]:
            return -len(self.rounds[name]), statistics.median(self.rounds[name])

        return min((name for name in self.rounds if name != RANKFOLD), key=standing, default=None)

    def in_state(self, fence_ns: float) -> "CellTimes":
        """The rounds whose fence took that long or a little longer, of those that have enough."""
        like = CellTimes()
        for name, fences in self.fence_ns.items():
            pairs = zip(self.rounds[name], fences, strict=False)
            kept = [pair for pair in pairs if 1 <= pair[1] / fence_ns <= FENCE_TOLERANCE]
            if len(kept) >= FEWEST_LIKE_ROUNDS:
                like.rounds[name] = [time for time, _ in kept]
                like.fence_ns[name] = [fence for _, fence in kept]
        return like


def in_commonest_state(ours: CellTimes, theirs: CellTimes, peer: str) -> list[CellTimes]:
    """Both, in the state of the machine that rankfold and peer have most rounds in; or none."""

    def overlap(pair: list[CellTimes]) -> int:
        return min(len(pair[0].rounds.get(RANKFOLD, [])), len(pair[1].rounds.get(peer, [])))

    fences = sorted(ours.fence_ns.get(RANKFOLD, []) + theirs.fence_ns.get(peer, []))
    pairs = ([ours.in_state(fence), theirs.in_state(fence)] for fence in fences)
    return max(filter(overlap, pairs), key=overlap, default=[])


def saw_different_machines(ours: CellTimes, theirs: CellTimes, peer: str) -> bool:
    """Whether the cores were much further apart for rankfold than for peer, or the reverse."""
    if RANKFOLD not in ours.fence_ns or peer not in theirs.fence_ns:
        return False
    near, far = sorted(map(statistics.median, (ours.fence_ns[RANKFOLD], theirs.fence_ns[peer])))
    return far > FENCE_TOLERANCE * near


@dataclass
class Results:
    # The machine, the libraries and the options, in words.
    conditions: dict[str, str] = field(default_factory=dict)
    cells: dict[Cell, CellTimes] = field(default_factory=dict)
    # Each cell's best peer, including cells that only an earlier comparison measured.
    winners: dict[Cell, str] = field(default_factory=dict)
    startup_ms: list[float] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    # rankfold failed, a library gave wrong results, or no peer finished some cell.
    failed: bool = False
    layout: str = SHM.name

    def times(self, cell: Cell) -> CellTimes:
        return self.cells.setdefault(cell, CellTimes())

    def carry_over(self, earlier: "Results") -> None:
        """Takes from earlier what this comparison did not measure, and says so."""
        measured = {cell for cell, times in self.cells.items() if times.rounds}
        kept = {cell: times for cell, times in earlier.cells.items() if cell not in measured}
        self.cells.update(kept)
        carried = [f"{len(kept)} of {len(self.cells)} cells"] if kept else []
        if earlier.startup_ms and not self.startup_ms:
            self.startup_ms = earlier.startup_ms
            carried.append("the start-up time")
        if carried:
            self.conditions["from an earlier comparison"] = " and ".join(carried)

    def save(self, path: Path) -> None:
        document = {
            **vars(self),
            "cells": [
                {"cell": asdict(cell), **asdict(times)} for cell, times in self.cells.items()
            ],
            "winners": [
                {"cell": asdict(cell), "peer": peer} for cell, peer in self.winners.items()
            ],
        }
        path.write_text(json.dumps(document, indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        try:
            document = json.loads(path.read_text())
            cells = {Cell(**entry.pop("cell")): CellTimes(**entry) for entry in document["cells"]}
            winners = {Cell(**entry["cell"]): entry["peer"] for entry in document["winners"]}
            layout = LAYOUTS[document.get("layout", SHM.name)].name
            return Results(**{**document, "cells": cells, "winners": winners, "layout": layout})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} does not hold the results of a comparison") from error
