"""Results as tables, in plain text or Markdown."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from . import cells as grid
from .cells import Cell, format_size
from .contenders import RANKFOLD
from .results import FENCE_TOLERANCE, Results
from .tables import ABSENT, Section, at_least, format_time, render_sections, verdict


def render(results: Results, markdown: bool) -> str:
    return render_sections(_sections(results), markdown)


def _sections(results: Results) -> Iterator[Section]:
    yield Section("Conditions", notes=[f"{k}: {v}" for k, v in results.conditions.items()])
    summary = Section("Summary")
    for collective in grid.COLLECTIVES:
        cells = sorted(
            (c for c in results.cells if c.collective == collective and c.dtype == "f32"),
            key=lambda cell: (cell.ranks, cell.size),
        )
        if not cells:
            continue
        sections = [_peer_section(results, cells)]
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


def _peer_section(results: Results, cells: Sequence[Cell]) -> Section:
    collective = cells[0].collective
    heading = ["ranks", "size", "rankfold (us)", "best MPI (us)", "speed-up", "best MPI's setting"]
    section = Section(collective, [heading])
    ratios: dict[Cell, float] = {}
    doubtful = []
    for cell in cells:
        times = results.cells[cell]
        peer = times.best_peer()
        ours, theirs = times.median(RANKFOLD), times.median(peer) if peer else None
        if ours and theirs:
            ratios[cell] = theirs / ours
        section.rows.append([*_columns(cell, ours, theirs, ratios), peer or ABSENT])
        if peer and times.saw_different_machines(RANKFOLD, peer):
            doubtful.append(_place(cell))
    if ratios:
        mean = statistics.geometric_mean(ratios.values())
        worst = min(ratios, key=ratios.__getitem__)
        section.notes.append(
            f"geometric mean {mean:.2f}x{at_least(mean, grid.MEAN_TARGETS.get(collective))}; "
            f"worst {ratios[worst]:.2f}x at {_place(worst)}"
            f"{at_least(ratios[worst], grid.WORST_CELL_TARGETS.get(collective))}"
        )
    if doubtful:
        section.caveats.append(
            f"measure again, as the fence's time differed by over {FENCE_TOLERANCE}x between the "
            f"two sides: {'; '.join(doubtful)}"
        )
    return section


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
