"""What is compared, and the speed that rankfold aims for."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

KIB = 1 << 10
MIB = 1 << 20
UNITS = {"GiB": 1 << 30, "MiB": MIB, "KiB": KIB, "B": 1}

COLLECTIVES = (
    "all_reduce",
    "reduce_scatter",
    "all_gather",
    "broadcast",
    "all_to_all",
    "barrier",
    "reduce",
    "send_recv",
)
RANKS = (2, 4, 8)
SIZES = (8, KIB, 64 * KIB, MIB, 16 * MIB, 64 * MIB)

# Speed-ups over the best peer.
MEAN_TARGETS = {
    "all_reduce": 1.7,
    "reduce_scatter": 1.5,
    "all_gather": 1.1,
    "broadcast": 1.1,
    "all_to_all": 1.1,
    "barrier": 1.1,
}
WORST_CELL_TARGETS = {"all_reduce": 1.0}
# For every cell of at least that size.
LARGE_CELL_SIZE = MIB
LARGE_CELL_TARGETS = {"all_gather": 0.95, "broadcast": 0.95, "all_to_all": 0.95}
SHARED_SIZE = 64 * KIB
SHARED_TARGET = 3.0
# bf16's time over f32's, for the same bytes.
BF16_TARGET = 1.3
STARTUP_RANKS = 8
STARTUP_TARGET_MS = 50.0


@dataclass(frozen=True)
class Cell:
    """One entry of a table. The size is that of a rank's larger buffer, in bytes."""

    collective: str
    ranks: int
    size: int
    dtype: str = "f32"
    # The buffers come from rf_mem_alloc.
    shared: bool = False

    @property
    def word(self) -> str:
        """The cell as a worker takes and reports it."""
        return f"{self.collective}:{self.dtype}:{self.size}" + (":shared" if self.shared else "")

    def as_bf16(self) -> "Cell":
        return replace(self, dtype="bf16")

    def as_shared(self) -> "Cell":
        return replace(self, shared=True)

    def with_variants(self) -> list["Cell"]:
        """This cell, and the forms of it that only rankfold runs."""
        if self.collective != "all_reduce":
            return [self]
        return [self, self.as_bf16(), *([self.as_shared()] if self.size >= SHARED_SIZE else [])]


def make_cells(collectives: Sequence[str], ranks: int, sizes: Sequence[int]) -> list[Cell]:
    cells = (
        Cell(collective, ranks, 0 if collective == "barrier" else size)
        for collective, size in itertools.product(collectives, sizes)
    )
    return list(dict.fromkeys(cells))


def parse_size(text: str) -> int:
    match = re.fullmatch(r"([1-9]\d*)(?:([KMG])(?:i?B)?|B)?", text, re.IGNORECASE)
    if not match:
        raise ValueError(f"'{text}' is not a size such as 8, 64K or 16M")
    return int(match[1]) * (UNITS[match[2].upper() + "iB"] if match[2] else 1)


def format_size(size: int) -> str:
    if size == 0:
        return "-"
    unit = next(unit for unit, factor in UNITS.items() if size % factor == 0)
    return f"{size // UNITS[unit]} {unit}"
