"""Results as tables: in plain text with every detail, or in Markdown for docs/performance.md."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from . import cells as grid
from .cells import Cell, format_size
from .contenders import RANKFOLD
from .layouts import LAYOUTS, SHM, Layout
from .results import FENCE_TOLERANCE, Results
from .speedups import Series, Speedup, list_series
from .tables import ABSENT, Section, at_least, format_time, render_sections, verdict

DOUBT_MARK = r"\*"


def render(results: Results, markdown: bool) -> str:
    return render_sections(_sections(results, markdown), markdown)


def _sections(results: Results, markdown: bool) -> Iterator[Section]:
    yield Section("Conditions", notes=[f"{k}: {v}" for k, v in results.conditions.items()])
    all_series = list(list_series(results))
    limits = {
        cell: format_time(time_us)
        for cell, times in results.cells.items()
        if cell == cell.as_limit() and (time_us := times.median(RANKFOLD))
    }
    if limits:
        yield _tabulate("The machine's limit", limits)
    summary = Section("Summary", _overview(all_series), number_columns=range(1, 4))
    for series in all_series:
        yield _grid(series) if markdown else _listing(series)
        notes = _check_targets(series, LAYOUTS[results.layout])
        summary.notes += [f"{series.title}: {note}" for note in notes]
    if bf16 := _bf16_section(results):
        summary.notes += [f"{bf16.title}: {note}" for note in bf16.notes]
        if not markdown:
            yield bf16
    if results.startup_ms:
        median = statistics.median(results.startup_ms)
        outcome = verdict(median < grid.STARTUP_TARGET_MS)
        summary.notes.append(
            f"start, first barrier and exit of {grid.STARTUP_RANKS} ranks: {median:.1f} ms "
            f"(target under {grid.STARTUP_TARGET_MS:g}: {outcome})"
        )
    if summary.rows or summary.notes:
        yield summary
    if results.problems:
        yield Section("Problems", notes=results.problems)


def _overview(all_series: Sequence[Series]) -> list[list[str]]:
    rows = []
    for series in all_series:
        if ratios := series.ratios:
            sure = [ratio for cell, ratio in ratios.items() if not series.cells[cell].is_doubtful]
            means = [
                statistics.geometric_mean(some) if some else None
                for some in (ratios.values(), sure)
            ]
            rows.append([series.title, *map(_format_factor, [*means, min(ratios.values())])])
    return (
        [["Collective", "Geometric mean", "Without doubtful cells", "Worst cell"], *rows]
        if rows
        else []
    )


def _listing(series: Series) -> Section:
    heading = ["ranks", "size", "rankfold (us)", "best MPI (us)", "speed-up", "best MPI's setting"]
    section = Section(series.title, [heading])
    for cell, each in series.cells.items():
        row = _columns(cell, each.ours, each.theirs, each.ratio)
        section.rows.append([*row, each.peer or ABSENT])
    if doubtful := [_place(cell) for cell, each in series.cells.items() if each.is_doubtful]:
        section.caveats.append(
            f"measure again, as the fence's time differed by over {FENCE_TOLERANCE}x between the "
            f"two sides: {'; '.join(doubtful)}"
        )
    return section


def _grid(series: Series) -> Section:
    return _tabulate(series.title, {cell: _describe(each) for cell, each in series.cells.items()})


def _tabulate(title: str, cells: Mapping[Cell, str]) -> Section:
    texts = {(cell.size, cell.ranks): text for cell, text in cells.items()}
    sizes, rank_counts = (sorted(set(values)) for values in zip(*texts, strict=True))
    rows = [["Size", *(f"{ranks} ranks" for ranks in rank_counts)]]
    for size in sizes:
        rows.append([format_size(size), *(texts.get((size, n), ABSENT) for n in rank_counts)])
    return Section(title, rows, number_columns=range(len(rows[0])))


def _describe(speedup: Speedup) -> str:
    times = f"{format_time(speedup.ours)} / {format_time(speedup.theirs)}"
    mark = f" {DOUBT_MARK}" if speedup.is_doubtful else ""
    limit = speedup.limit
    distance = f" ({speedup.ours / limit:.1f})" if speedup.ours and limit else ""
    return f"{times} = {_format_factor(speedup.ratio)}{mark}{distance}"


def _check_targets(series: Series, layout: Layout) -> Iterator[str]:
    ratios, name = series.ratios, series.collective
    if not ratios:
        return
    if layout != SHM:
        if name == "all_reduce":
            yield _summarise(ratios, layout.mean_target, layout.worst_target)
        return
    mean_target = grid.SHARED_MEAN_TARGET if series.shared else grid.MEAN_TARGETS[name]
    yield _summarise(ratios, mean_target, grid.WORST_CELL_TARGET)


def _summarise(
    ratios: Mapping[Cell, float], mean_target: float | None, worst_target: float | None
) -> str:
    mean = statistics.geometric_mean(ratios.values())
    worst = min(ratios, key=ratios.__getitem__)
    return (
        f"geometric mean {mean:.2f}x{at_least(mean, mean_target)}; "
        f"worst {ratios[worst]:.2f}x at {_place(worst)}{at_least(ratios[worst], worst_target)}"
    )


def _bf16_section(results: Results) -> Section | None:
    heading = ["ranks", "size", "f32 (us)", "bf16 (us)", "bf16 / f32"]
    section = Section("all_reduce, bf16 against f32", [heading])
    ratios: dict[Cell, float] = {}
    for cell in sorted(results.cells, key=lambda cell: (cell.ranks, cell.size)):
        if cell == cell.as_bf16() or cell.as_bf16() not in results.cells:
            continue
        f32, bf16 = (results.cells[each].median(RANKFOLD) for each in (cell, cell.as_bf16()))
        if f32 and bf16:
            ratios[cell] = bf16 / f32
        section.rows.append(_columns(cell, f32, bf16, ratios.get(cell)))
    if not ratios:
        return None
    worst = max(ratios, key=ratios.__getitem__)
    section.notes.append(
        f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}x; "
        f"worst {ratios[worst]:.2f}x at {_place(worst)} "
        f"(target at most {grid.BF16_TARGET}: {verdict(ratios[worst] <= grid.BF16_TARGET)})"
    )
    return section


def _columns(
    cell: Cell, first: float | None, second: float | None, ratio: float | None
) -> list[str]:
    quotient = f"{ratio:.2f}" if ratio else ABSENT
    return [
        str(cell.ranks),
        format_size(cell.size),
        format_time(first),
        format_time(second),
        quotient,
    ]


def _format_factor(ratio: float | None) -> str:
    return f"{ratio:.2f}\N{MULTIPLICATION SIGN}" if ratio else ABSENT


def _place(cell: Cell) -> str:
    return f"{cell.ranks} ranks" + (f", {format_size(cell.size)}" if cell.size else "")
