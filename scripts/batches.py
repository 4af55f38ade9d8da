"""Groups C++ sources that can be compiled as one, so that their headers are read only once.

Usage: batches.py FILE...  prints each batch on a line, with `|` between its files.

Files that are compiled together see each other's anonymous namespaces. So two files share a batch
only if neither mentions a name that the other keeps there. Names are found by their place in the
layout that clang-format gives.
"""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

# Keeps the batches short enough to share out among the processors.
MOST_LINES = 2500

COMMENT_OR_LITERAL = re.compile(r"""//.*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|(?<!\w)'\\?.'""")
ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.M | re.S)
TYPE = re.compile(r"^(?:class|struct|union|enum(?: class)?|concept|namespace) (\w+)", re.M)
# A function, a variable or an alias: a word after a type, at the start of an unindented statement.
VALUE = re.compile(r"^[\w\[][^=;{\n]*?[ *&](\w+)(?:[({;\[]| =)", re.M)
UNQUALIFIED_WORD = re.compile(r"(?<![\w.])(?<!->)(?<!::)[A-Za-z_]\w*")
# Macros and pragmas would reach the files that follow.
LEAKY_DIRECTIVE = re.compile(r"^\s*#\s*(?:define|undef|pragma)\b", re.M)


@dataclass
class Batch:
    files: list[Path]
    private: set[str]
    mentioned: set[str]
    lines: int

    @classmethod
    def of(cls, file: Path) -> "Batch":
        text = file.read_text()
        private: set[str] = set()
        for body in ANONYMOUS_NAMESPACE.findall(text):
            code = COMMENT_OR_LITERAL.sub("", body)
            private.update(TYPE.findall(code), VALUE.findall(code))
        mentioned = set(UNQUALIFIED_WORD.findall(COMMENT_OR_LITERAL.sub("", text)))
        is_loner = file.suffix != ".cpp" or LEAKY_DIRECTIVE.search(text)
        return cls(
            [file],
            private - {"const", "namespace", "operator"},
            mentioned,
            MOST_LINES if is_loner else text.count("\n") + 1,
        )

    def admits(self, other: "Batch") -> bool:
        return (
            self.lines + other.lines <= MOST_LINES
            and self.private.isdisjoint(other.mentioned)
            and other.private.isdisjoint(self.mentioned)
        )

    def add(self, other: "Batch") -> None:
        self.files += other.files
        self.private |= other.private
        self.mentioned |= other.mentioned
        self.lines += other.lines


def make_batches(files: Iterable[Path]) -> list[list[Path]]:
    batches: list[Batch] = []
    for single in map(Batch.of, sorted(files)):
        if home := next((batch for batch in batches if batch.admits(single)), None):
            home.add(single)
        else:
            batches.append(single)
    return [batch.files for batch in batches]


if __name__ == "__main__":
    for files in make_batches(map(Path, sys.argv[1:])):
        print(*files, sep="|")
