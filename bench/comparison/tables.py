"""Tables with notes, in plain text or Markdown."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

ABSENT = "-"


@dataclass
class Section:
    title: str
    # The first row is the heading.
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Unlike the notes, these stay out of a summary.
    caveats: list[str] = field(default_factory=list)
    # The other columns hold words.
    number_columns: range = range(5)


def render_sections(sections: Iterable[Section], markdown: bool) -> str:
    return "\n\n".join(map(_as_markdown if markdown else _as_text, sections))


def format_time(time_us: float | None) -> str:
    """At least three significant digits."""
    if not time_us:
        return ABSENT
    return f"{time_us:.{max(0, 2 - math.floor(math.log10(time_us)))}f}"


def at_least(ratio: float, target: float | None) -> str:
    return "" if target is None else f" (target {target}: {verdict(ratio >= target)})"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def _as_text(section: Section) -> str:
    widths = [max(map(len, column)) for column in zip(*section.rows, strict=True)]
    rows = [
        "  ".join(
            (text.rjust if index in section.number_columns else text.ljust)(widths[index])
            for index, text in enumerate(row)
        ).rstrip()
        for row in section.rows
    ]
    return "\n  ".join([section.title, *rows, *section.notes, *section.caveats])


def _as_markdown(section: Section) -> str:
    blocks = [f"### {section.title}"]
    if section.rows:
        heading, *body = section.rows
        rule = ["--:" if i in section.number_columns else "---" for i in range(len(heading))]
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in [heading, rule, *body]))
    if notes := section.notes + section.caveats:
        blocks.append("\n".join(f"- {note}" for note in notes))
    return "\n\n".join(blocks)
