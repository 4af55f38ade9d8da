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
MEAN_TARGETS = {**dict.fromkeys(COLLECTIVES, 1.4), "all_reduce": 2.2}
SHARED_SIZE = 64 * KIB
SHARED_MEAN_TARGET = 4.0
WORST_CELL_TARGET = 1.0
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

    def as_limit(self) -> "Cell":
        """The machine's time for one hand-off or, for a larger size, one copy on every rank."""
        return Cell("limit", self.ranks, self.size or SIZES[0])

    def with_variants(self) -> list["Cell"]:
        """This cell, and the forms of it that only rankfold runs."""
        if self.collective != "all_reduce":
            return [self, self.as_limit()]
        shared = [self.as_shared()] if self.size >= SHARED_SIZE else []
        return [self, self.as_limit(), self.as_bf16(), *shared]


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
