"""Results as tables, in plain text or Markdown."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from . import cells as grid
from .cells import Cell, format_size
from .contenders import RANKFOLD
from .results import FENCE_TOLERANCE, Results, saw_different_machines
from .tables import ABSENT, Section, at_least, format_time, render_sections, verdict


def render(results: Results, markdown: bool) -> str:
    return render_sections(_sections(results), markdown)


def _sections(results: Results) -> Iterator[Section]:
    yield Section("Conditions", notes=[f"{k}: {v}" for k, v in results.conditions.items()])
    summary = Section("Summary")
    for collective in grid.COLLECTIVES:
        cells = sorted(
            (c for c in results.cells if c == Cell(collective, c.ranks, c.size)),
            key=lambda cell: (cell.ranks, cell.size),
        )
        if not cells:
            continue
        sections = [_ordinary_section(results, cells)]
        if shared := [cell for cell in cells if cell.as_shared() in results.cells]:
            sections.append(_shared_section(results, shared))
        if any(cell.as_bf16() in results.cells for cell in cells):
            sections.append(_bf16_section(results, cells))
        for section in sections:
            summary.notes += [f"{section.title}: {note}" for note in section.notes]
            yield section
    if results.startup_ms:
        median = statistics.median(results.startup_ms)
        outcome = verdict(median < grid.STARTUP_TARGET_MS)
        summary.notes.append(
            f"start, first barrier and exit of {grid.STARTUP_RANKS} ranks: {median:.1f} ms "
            f"(target under {grid.STARTUP_TARGET_MS:g}: {outcome})"
        )
    if summary.notes:
        yield summary
    if results.problems:
        yield Section("Problems", notes=results.problems)


def _ordinary_section(results: Results, cells: Sequence[Cell]) -> Section:
    collective = cells[0].collective
    section, ratios = _against_peers(collective, results, {cell: cell for cell in cells})
    if ratios:
        section.notes.append(
            _summarise(
                ratios, grid.MEAN_TARGETS.get(collective), grid.WORST_CELL_TARGETS.get(collective)
            )
        )
    large = {cell: ratio for cell, ratio in ratios.items() if cell.size >= grid.LARGE_CELL_SIZE}
    if large and (target := grid.LARGE_CELL_TARGETS.get(collective)):
        section.notes.append(
            f"from {format_size(grid.LARGE_CELL_SIZE)} up, {_summarise(large, None, target)}"
        )
    return section


def _shared_section(results: Results, cells: Sequence[Cell]) -> Section:
    title = f"{cells[0].collective} on shared buffers"
    section, ratios = _against_peers(title, results, {cell: cell.as_shared() for cell in cells})
    if ratios:
        section.notes.append(_summarise(ratios, None, grid.SHARED_TARGET))
    return section


def _against_peers(
    title: str, results: Results, rankfold_cells: Mapping[Cell, Cell]
) -> tuple[Section, dict[Cell, float]]:
    """The table, and the speed-ups. rankfold_cells has rankfold's form of each peers' cell."""
    heading = ["ranks", "size", "rankfold (us)", "best MPI (us)", "speed-up", "best MPI's setting"]
    section = Section(title, [heading])
    ratios: dict[Cell, float] = {}
    doubtful = []
    for cell, own_cell in rankfold_cells.items():
        times, own_times = results.cells[cell], results.cells[own_cell]
        peer = times.best_peer()
        ours, theirs = own_times.median(RANKFOLD), times.median(peer) if peer else None
        if ours and theirs:
            ratios[cell] = theirs / ours
        section.rows.append([*_columns(cell, ours, theirs, ratios), peer or ABSENT])
        if peer and saw_different_machines(own_times, times, peer):
            doubtful.append(_place(cell))
    if doubtful:
        section.caveats.append(
            f"measure again, as the fence's time differed by over {FENCE_TOLERANCE}x between the "
            f"two sides: {'; '.join(doubtful)}"
        )
    return section, ratios


def _summarise(
    ratios: Mapping[Cell, float], mean_target: float | None, worst_target: float | None
) -> str:
    mean = statistics.geometric_mean(ratios.values())
    worst = min(ratios, key=ratios.__getitem__)
    return (
        f"geometric mean {mean:.2f}x{at_least(mean, mean_target)}; "
        f"worst {ratios[worst]:.2f}x at {_place(worst)}{at_least(ratios[worst], worst_target)}"
    )


def _bf16_section(results: Results, cells: Sequence[Cell]) -> Section:
    heading = ["ranks", "size", "f32 (us)", "bf16 (us)", "bf16 / f32"]
    section = Section(f"{cells[0].collective}, bf16 against f32", [heading])
    ratios: dict[Cell, float] = {}
    for cell in cells:
        f32, bf16 = (results.times(each).median(RANKFOLD) for each in (cell, cell.as_bf16()))
        if f32 and bf16:
            ratios[cell] = bf16 / f32
        section.rows.append(_columns(cell, f32, bf16, ratios))
    if ratios:
        worst = max(ratios, key=ratios.__getitem__)
        section.notes.append(
            f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}x; "
            f"worst {ratios[worst]:.2f}x at {_place(worst)} "
            f"(target at most {grid.BF16_TARGET}: {verdict(ratios[worst] <= grid.BF16_TARGET)})"
        )
    return section


def _columns(
    cell: Cell, first: float | None, second: float | None, ratios: Mapping[Cell, float]
) -> list[str]:
    ratio = f"{ratios[cell]:.2f}" if cell in ratios else ABSENT
    return [str(cell.ranks), format_size(cell.size), format_time(first), format_time(second), ratio]


def _place(cell: Cell) -> str:
    return f"{cell.ranks} ranks" + (f", {format_size(cell.size)}" if cell.size else "")
