"""Results as tables, with verdicts on the targets."""

from collections.abc import Iterator, Sequence

from comparison.contenders import RANKFOLD
from comparison.tables import Section, at_least, format_time, render_sections

from .results import CaseResult, Results
from .settings import GLOO

_HEADING = [
    "case",
    "ranks",
    "rankfold (us)",
    "Gloo (us)",
    "speed-up",
    "by default",
    "rankfold's best",
    "Gloo's best",
]


def render(results: Results, markdown: bool) -> str:
    return render_sections(_sections(results), markdown)


def _sections(results: Results) -> Iterator[Section]:
    yield Section("Conditions", notes=[f"{k}: {v}" for k, v in results.conditions.items()])
    for group in dict.fromkeys(result.case.group for result in results.cases):
        yield _group_section(group, [each for each in results.cases if each.case.group == group])
    if results.problems:
        yield Section("Problems", notes=results.problems)


def _group_section(group: str, results: Sequence[CaseResult]) -> Section:
    section = Section(group, [_HEADING], number_columns=range(1, 6))
    by_target: dict[float, dict[str, float]] = {}
    for result in results:
        best = [result.best(RANKFOLD), result.best(GLOO)]
        ours, theirs = map(result.median, best)
        section.rows.append(
            [
                result.case.name,
                str(result.ranks),
                format_time(ours),
                format_time(theirs),
                f"{theirs / ours:.2f}",
                f"{result.median(GLOO) / result.median(RANKFOLD):.2f}",
                *(name.partition(" ")[2] or "default" for name in best),
            ]
        )
        if result.case.target:
            where = f"{result.case.name} on {result.ranks} ranks"
            by_target.setdefault(result.case.target, {})[where] = theirs / ours
    for target, ratios in by_target.items():
        worst = min(ratios, key=ratios.__getitem__)
        section.notes += [
            f"{'worst' if where == worst else 'also'} {ratio:.2f}x at {where}"
            f"{at_least(ratio, target)}"
            for where, ratio in ratios.items()
            if where == worst or ratio < target
        ]
    return section
