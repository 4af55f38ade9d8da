"""rankfold's times against those of each cell's best peer."""

import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .cells import COLLECTIVES, Cell
from .contenders import RANKFOLD
from .results import FENCE_TOLERANCE, CellTimes, Results, in_commonest_state, saw_different_machines


@dataclass(frozen=True)
class Speedup:
    """A time is None if that side did not finish the cell."""

    ours: float | None
    theirs: float | None
    peer: str | None
    is_doubtful: bool
    # The machine's, in the state in which ours was measured.
    limit: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.theirs / self.ours if self.ours and self.theirs else None


@dataclass(frozen=True)
class Series:
    """The f32 cells of one collective on one kind of memory, by ranks and then by size."""

    collective: str
    shared: bool
    cells: Mapping[Cell, Speedup]

    @property
    def title(self) -> str:
        return self.collective + (" on shared buffers" if self.shared else "")

    @property
    def ratios(self) -> dict[Cell, float]:
        return {cell: each.ratio for cell, each in self.cells.items() if each.ratio}


def list_series(results: Results) -> Iterator[Series]:
    for collective in COLLECTIVES:
        plain = sorted(
            (cell for cell in results.cells if cell == Cell(collective, cell.ranks, cell.size)),
            key=lambda cell: (cell.ranks, cell.size),
        )
        for shared in (False, True):
            forms = {cell: cell.as_shared() if shared else cell for cell in plain}
            cells = {
                cell: _compare(results, form, cell)
                for cell, form in forms.items()
                if form in results.cells
            }
            if cells:
                yield Series(collective, shared, cells)


def _compare(results: Results, own_cell: Cell, peers_cell: Cell) -> Speedup:
    ours, theirs = results.cells[own_cell], results.cells[peers_cell]
    peer = theirs.best_peer()
    if peer is None:
        return Speedup(ours.median(RANKFOLD), None, None, False)
    if pair := in_commonest_state(ours, theirs, peer):
        ours, theirs = pair
        rivals = (name for name in theirs.rounds if name != RANKFOLD)
        peer = min(rivals, key=lambda name: theirs.median(name) or 0)
    limit = _find_limit(ours, results.cells.get(own_cell.as_limit(), CellTimes()))
    is_doubtful = saw_different_machines(ours, theirs, peer)
    return Speedup(ours.median(RANKFOLD), theirs.median(peer), peer, is_doubtful, limit)


def _find_limit(ours: CellTimes, limits: CellTimes) -> float | None:
    if RANKFOLD in ours.fence_ns:
        usual = statistics.median(ours.fence_ns[RANKFOLD])
        limits = limits.in_state(usual / math.sqrt(FENCE_TOLERANCE))
    return limits.median(RANKFOLD)
