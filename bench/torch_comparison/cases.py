"""What is compared, and the speed that rankfold aims for."""

from collections.abc import Sequence
from dataclasses import dataclass

from comparison.cells import KIB, MIB, format_size

RANKS = (2, 4)


@dataclass(frozen=True)
class Case:
    # The cases of a group share a table.
    group: str
    # A key of WORKLOADS in worker.py.
    workload: str
    # In bytes, of a rank's larger tensor.
    size: int = 0
    # Each rank computes on as many threads as there are processors, rather than on one.
    every_core: bool = False
    # The least speed-up over Gloo.
    target: float | None = None
    # A rank's number of indices or tokens, and the elements of a row.
    batch: int = 0
    width: int = 0

    @property
    def name(self) -> str:
        size = format_size(self.size).replace(" ", "") if self.size else ""
        size = f"{self.batch}x{self.width}" if self.batch else size
        threads = "every_core" if self.every_core else ""
        return "_".join(filter(None, [self.workload, size, threads]))


def _all_reduce(size: int) -> Case:
    target = 20 if size <= 64 * KIB else 3 if size >= 16 * MIB else None
    return Case("all_reduce", "all_reduce", size, target=target)


CASES = (
    *map(_all_reduce, (8, KIB, 16 * KIB, 64 * KIB, MIB, 16 * MIB, 64 * MIB)),
    Case("collectives", "barrier"),
    *(
        Case("collectives", workload, size)
        for workload in (
            "async_all_reduce",
            "reduce_scatter",
            "all_gather",
            "broadcast",
            "all_to_all",
        )
        for size in (KIB, 16 * MIB)
    ),
    # No rank talks to another, so this shows the cost of computing, and the noise.
    Case("training", "unshared"),
    *(
        Case("training", workload, every_core=every_core, target=1)
        for every_core in (False, True)
        for workload in ("ddp", "fsdp2")
    ),
    *(
        Case("sharded", workload, target=2, batch=batch, width=width)
        for workload in ("uniform", "zipf")
        for batch, width in ((512, 32), (16384, 32), (4096, 128), (4096, 512))
    ),
    *(Case("layers", "zipf_layer", batch=4096, width=width) for width in (128, 512)),
    Case("layers", "moe", batch=2048, width=512),
)

GROUPS = tuple(dict.fromkeys(case.group for case in CASES))


def select(words: Sequence[str]) -> list[Case]:
    """A word is the name of a group or of a case."""
    for word in words:
        if not any(word in (case.group, case.name) for case in CASES):
            raise ValueError(f"--cases: '{word}' names no case; see --list")
    return [case for case in CASES if case.group in words or case.name in words]
