"""No file of src/ includes a layer that the table in docs/architecture.md does not give it."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = ROOT / "src"


def read_layers():
    """Each layer with all that it may use. A row may name only rows above it."""
    table = (ROOT / "docs/architecture.md").read_text().split("| Layer |")[1].split("\n\n")[0]
    layers = {}
    for name, uses in re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", table, re.M):
        layers[name] = {name}.union(*(layers[used] for used in re.findall(r"`(\w+)`", uses)))
    return layers


LAYERS = read_layers()


def forbidden_includes(layer, text):
    included = re.findall(r'^\s*#\s*include\s*["<]((?:\.\./)*(\w+)/[^">]*)', text, re.M)
    return [path for path, folder in included if folder in LAYERS.keys() - LAYERS[layer]]


class Layers(unittest.TestCase):
    def test_the_table_has_every_folder(self):
        self.assertEqual({path.name for path in SOURCES.iterdir() if path.is_dir()}, set(LAYERS))

    def test_includes_follow_it(self):
        found = [
            f"{file.relative_to(ROOT)} includes {path}"
            for layer in LAYERS
            for file in (SOURCES / layer).rglob("*.*")
            for path in forbidden_includes(layer, file.read_text())
        ]
        self.assertEqual(found, [])

    def test_an_include_upwards_or_sideways_is_noticed(self):
        text = '#include "base/a.hpp"\n#include "comm/b.hpp"\n#include "../ops/c.hpp"\n'
        self.assertEqual(forbidden_includes("engine", text), ["comm/b.hpp", "../ops/c.hpp"])


unittest.main()
