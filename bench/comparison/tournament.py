"""Screens the peers' settings, then measures rankfold and the promising ones in turns."""

import statistics
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .cells import MIB, Cell
from .contenders import RANKFOLD, Contender
from .launch import Budget, Outcome, launch
from .layouts import LAYOUTS, SHM, Layout
from .results import CellTimes, Results

# Before each round, a cell keeps this many settings at most, each within this factor of the best.
# One time alone can be off by a factor of two, so the field narrows only as times accumulate.
CUTS = ((4, 2.0), (3, 1.4), (2, 1.2), (2, 1.1))
# Large cells take most of the machine's time.
LARGE_SIZE = 4 * MIB
LARGE_CUTS = ((3, 1.5), (2, 1.2), (2, 1.1), (1, 1.0))
# A large cell screens only this many settings, the best of a smaller large one.
GUIDED_SETTINGS = 5
SCREENING_SAMPLES = 2
STARTS_PER_ROUND = 4


@dataclass(frozen=True)
class Heat:
    """The cells and contenders of one rank count."""

    ranks: int
    cells: Sequence[Cell]
    rankfold: Contender | None
    peers: Sequence[Contender]
    # The names of the peers that could still win each cell.
    hopefuls: dict[Cell, list[str]] = field(default_factory=dict)

    def line_up(self, layout: Layout) -> list[tuple[Contender, list[Cell]]]:
        entries = [
            (peer, [cell for cell in self.cells if peer.name in self.hopefuls[cell]])
            for peer in self.peers
        ]
        if self.rankfold:
            forms = dict.fromkeys(form for cell in self.cells for form in cell.with_variants())
            entries.insert(0, (self.rankfold, list(forms if layout == SHM else self.cells)))
        return [(contender, cells) for contender, cells in entries if cells]


def cut(cell: Cell, times: CellTimes, names: Collection[str], rounds_done: int) -> list[str]:
    """Those of names that go on to the next round, the fastest first."""
    if len(names) == 1:
        return list(names)
    cuts = LARGE_CUTS if cell.size >= LARGE_SIZE else CUTS
    length, margin = cuts[min(rounds_done, len(cuts) - 1)]
    medians = {
        name: statistics.median([times.screening[name], *times.rounds.get(name, [])])
        for name in names
    }
    near = [name for name in names if medians[name] <= margin * min(medians.values())]
    return sorted(near, key=medians.__getitem__)[:length]


def find_guides(cells: Collection[Cell]) -> dict[Cell, Cell]:
    """For each large cell, the smallest large cell of its collective, if that is another."""
    large = sorted((cell for cell in cells if cell.size >= LARGE_SIZE), key=lambda cell: cell.size)
    smallest = {cell.collective: cell for cell in reversed(large)}
    return {cell: smallest[cell.collective] for cell in large if cell not in smallest.values()}


class Tournament:
    """Adds what it measures to results, whose winners spare their cells the screening."""

    def __init__(self, results: Results, budget: Budget) -> None:
        self._results = results
        self._layout = LAYOUTS[results.layout]
        self._budget = budget
        self._started = time.monotonic()

    def run(self, heats: Sequence[Heat], rounds: int) -> None:
        for heat in heats:
            self._screen(heat)
        for number in range(rounds):
            self._say(f"round {number + 1} of {rounds}")
            for heat in heats:
                self._run_round(heat, number, rounds)
        for heat in heats:
            self._note_winners(heat)
        self._say("done")

    def time_startup(self, rankfold: Contender, ranks: int, rounds: int) -> None:
        """Times whole jobs that only meet in one barrier."""
        for _ in range(rounds * STARTS_PER_ROUND):
            outcome = self._launch(rankfold, ranks, [], self._budget)
            if outcome.problems:
                return
            self._results.startup_ms.append(outcome.wall_seconds * 1e3)

    def _screen(self, heat: Heat) -> None:
        names = {peer.name for peer in heat.peers}
        winners = self._results.winners
        open_cells = [cell for cell in heat.cells if winners.get(cell) not in names]
        for cell in heat.cells:
            heat.hopefuls[cell] = [] if cell in open_cells else [winners[cell]]
        guides = find_guides(open_cells)
        self._screen_cells(heat, {cell: names for cell in open_cells if cell not in guides})
        fields = {}
        for cell, guide in guides.items():
            times = self._results.times(guide).screening
            fields[cell] = set(sorted(times, key=times.__getitem__)[:GUIDED_SETTINGS]) or names
        self._screen_cells(heat, fields)

    def _screen_cells(self, heat: Heat, fields: Mapping[Cell, Collection[str]]) -> None:
        """fields has the names of the peers to try in each cell."""
        budget = replace(self._budget, min_samples=SCREENING_SAMPLES)
        for peer in heat.peers:
            entered = (cell for cell, names in fields.items() if peer.name in names)
            if cells := list(filter(peer.applies_to, entered)):
                self._say(f"screening {peer.name}, {heat.ranks} ranks")
                for cell, time_us in self._launch(peer, heat.ranks, cells, budget).times_us.items():
                    self._results.times(cell).screening[peer.name] = time_us
                    heat.hopefuls[cell].append(peer.name)

    def _run_round(self, heat: Heat, number: int, rounds: int) -> None:
        for cell, names in heat.hopefuls.items():
            heat.hopefuls[cell] = cut(cell, self._results.times(cell), names, number)
        line_up = heat.line_up(self._layout)
        # Each round starts elsewhere, so that no contender always follows the same one.
        first = number * len(line_up) // rounds
        for contender, cells in line_up[first:] + line_up[:first]:
            outcome = self._launch(contender, heat.ranks, cells, self._budget)
            for cell, time_us in outcome.times_us.items():
                self._results.times(cell).rounds.setdefault(contender.name, []).append(time_us)
            for cell, fence_ns in outcome.fence_ns.items():
                self._results.times(cell).fence_ns.setdefault(contender.name, []).append(fence_ns)

    def _launch(
        self, contender: Contender, ranks: int, cells: Sequence[Cell], budget: Budget
    ) -> Outcome:
        outcome = launch(contender, cells, budget, self._layout)
        for problem in outcome.problems:
            self._report(f"{contender.name}, {ranks} ranks: {problem}")
        if outcome.has_wrong_results or (outcome.problems and contender.name == RANKFOLD):
            self._results.failed = True
        return outcome

    def _note_winners(self, heat: Heat) -> None:
        for cell in heat.cells:
            if winner := self._results.times(cell).best_peer():
                self._results.winners[cell] = winner
            elif heat.peers:
                self._report(f"no peer finished {cell.word} with {cell.ranks} ranks")
                self._results.failed = True

    def _report(self, problem: str) -> None:
        self._say(problem)
        if problem not in self._results.problems:
            self._results.problems.append(problem)

    def _say(self, message: str) -> None:
        print(f"[{time.monotonic() - self._started:4.0f} s] {message}", file=sys.stderr)
