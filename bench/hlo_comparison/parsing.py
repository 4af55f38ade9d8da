"""How fast large constants are read, at two sizes to show that the time is linear."""

import time
from collections.abc import Iterator

import numpy as np

import rankfold

HEADER = ("Constant", "Text", "MB/s", "Text", "MB/s")


def _literals(rows: int) -> Iterator[tuple[str, str, str]]:
    """A description, the text of that many rows of 1000, and the element type."""
    random = np.random.default_rng(0)
    floats = random.normal(size=1000).astype(np.float32)
    lists = {
        "f32": [f"{value:.6e}" for value in floats],
        "bf16": [f"{value:.6e}" for value in floats],
        "i32": [str(value) for value in random.integers(-(10**6), 10**6, 1000)],
        "i8": [str(value) for value in random.integers(0, 10, 1000)],
    }
    yield "f32, hexadecimal", f'"0x{floats.tobytes().hex().upper() * rows}"', "f32"
    for element, words in lists.items():
        row = f"[{', '.join(words)}]"
        yield f"{element}, decimal", f"[{', '.join([row] * rows)}]", element


def measure(rows: int, rounds: int) -> Iterator[list[str]]:
    table: dict[str, list[str]] = {}
    for count in (rows, 10 * rows):
        for name, literal, element in _literals(count):
            tensor = f"tensor<{count}x1000x{element}>"
            text = (
                f"func.func @main() -> {tensor} {{\n"
                f"  %c = stablehlo.constant dense<{literal}> : {tensor}\n"
                f"  return %c : {tensor}\n}}\n"
            ).encode()
            seconds = []
            for _ in range(rounds):
                start = time.perf_counter()
                rankfold.hlo.Program(text)
                seconds.append(time.perf_counter() - start)
            megabytes = len(text) / 1e6
            cells = [f"{megabytes:.0f} MB", f"{megabytes / np.median(seconds):.0f}"]
            table.setdefault(name, [name]).extend(cells)
    yield from table.values()
