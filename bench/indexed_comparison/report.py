"""Results as tables, with verdicts on the targets."""

import statistics
from collections.abc import Iterator, Mapping

from comparison.tables import ABSENT, Section, at_least, format_time, render_sections, verdict

from . import cases
from .contest import WRONG
from .results import CaseResult, Results

# Fewer page faults than this in a call cost too little to mention.
HARMLESS_FAULTS = 10


def render(results: Results, markdown: bool) -> str:
    return render_sections(_sections(results), markdown)


def _sections(results: Results) -> Iterator[Section]:
    yield Section("Conditions", notes=[f"{k}: {v}" for k, v in results.conditions.items()])
    for group, members in cases.GROUPS.items():
        if found := {c.name: results.cases[c.name] for c in members if c.name in results.cases}:
            yield _group_section(group, found)
    if scaled := {name: each for name, each in results.cases.items() if each.scaled_bench}:
        yield _growth_section(scaled)
    if results.problems:
        yield Section("Problems", notes=results.problems)


def _group_section(group: str, results: Mapping[str, CaseResult]) -> Section:
    heading = ["case", "rankfold (us)", "peer (us)", "speed-up", "of copy", "best peer", "variant"]
    section = Section(f"The {group} cases", [heading], number_columns=range(1, 5))
    for name, result in results.items():
        peer = result.best_peer()
        section.rows.append(
            [
                name,
                format_time(result.our_time()),
                format_time(result.median(peer) if peer else None),
                _ratio(result.speed_up()),
                _ratio(result.bench.get("of_copy")),
                peer or ABSENT,
                result.bench.get("variant", ABSENT),
            ]
        )
        section.caveats += [
            f"{name}: {contender} does not count, as {reason}"
            for contender, reason in result.left_out.items()
            if reason == WRONG
        ]
        if peer and result.faults.get(peer, 0) >= HARMLESS_FAULTS:
            section.caveats.append(f"{name}: {peer} took {result.faults[peer]:.0f} faults a call")
    ratios = {name: ratio for name, each in results.items() if (ratio := each.speed_up())}
    if ratios:
        section.notes = _verdicts(group, ratios)
    return section


def _verdicts(group: str, ratios: Mapping[str, float]) -> list[str]:
    mean = statistics.geometric_mean(ratios.values())
    total = len(cases.GROUPS[group])
    # The target for the mean is for the whole group.
    target = cases.MEAN_TARGETS.get(group) if len(ratios) == total else None
    worst = min(ratios, key=ratios.__getitem__)
    missed = [name for name in ratios if ratios[name] < cases.WORST_CASE_TARGET]
    return [
        f"geometric mean of {len(ratios)} of {total} cases {mean:.2f}x{at_least(mean, target)}",
        *(
            f"{'worst' if name == worst else 'also'} {ratios[name]:.2f}x at {name}"
            f"{at_least(ratios[name], cases.WORST_CASE_TARGET)}"
            for name in dict.fromkeys([worst, *missed])
        ),
    ]


def _growth_section(results: Mapping[str, CaseResult]) -> Section:
    heading = ["case", "time (us)", "growth", "linear", "of copy", "variant"]
    section = Section(f"At {cases.SCALE} times the size", [heading], number_columns=range(1, 5))
    excess = {}
    for name, result in results.items():
        growth, linear = result.growth()
        excess[name] = growth / linear
        large = result.scaled_bench
        numbers = [format_time(large["time_us"]), f"{growth:.1f}", f"{linear:.1f}"]
        section.rows.append([name, *numbers, _ratio(large["of_copy"]), large["variant"]])
    worst = max(excess, key=excess.__getitem__)
    section.notes.append(
        f"worst {excess[worst]:.2f}x linear at {worst} (target at most {cases.GROWTH_TOLERANCE}: "
        f"{verdict(excess[worst] <= cases.GROWTH_TOLERANCE)})"
    )
    return section


def _ratio(ratio: float | None) -> str:
    return ABSENT if ratio is None else f"{ratio:.2f}"
