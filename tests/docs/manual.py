"""The fenced blocks of the README and of docs/."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# How a test asks for a block of code, in any language.
REQUEST = re.compile(r'snippet\("([\w.]+)", "([^"]+)"\)')
SHELL = ("sh", "console")
OUTPUT = ("text",)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    @property
    def place(self):
        return f"{self.page}:{self.line}"


def read_blocks(page):
    text = page.read_text()
    for found in re.finditer(r"^ *```(\w*)\n(.*?)^ *```", text, re.S | re.M):
        yield Block(page.name, text.count("\n", 0, found.start()) + 1, found[1], found[2])


BLOCKS = [block for page in PAGES for block in read_blocks(page)]
CODE = [block for block in BLOCKS if block.language not in SHELL + OUTPUT]


def find(page, words):
    (block,) = (block for block in CODE if block.page == page and words in block.text)
    return block


def snippet(page, words):
    """The one block of code on that page that has those words."""
    return find(page, words).text


def run(code, **names):
    """Runs Python code with those global names, and gives them as it left them."""
    exec(code, names)
    return names


def fill(template):
    """Puts snippets in place of the comments that ask for them, and their includes first."""
    text = re.sub("// " + REQUEST.pattern, lambda found: snippet(*found.groups()), template)
    include = re.compile(r"^ *#include .*\n", re.M)
    return "".join(include.findall(text)) + include.sub("", text)
