"""How to start rankfold, and each MPI in each setting that is worth trying."""

import itertools
import json
import os
import platform
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .cells import COLLECTIVES, KIB, Cell

RANKFOLD = "rankfold"

# MPI allocates temporary buffers in large calls. These keep it from faulting them in each time,
# and put every large buffer on huge pages.
MALLOC_TUNABLES = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}

# Both MPIs send messages up to this size through shared memory, whether or not CMA is on.
EAGER_SIZE = 2 * KIB

MPICH_ON_THIS_HOST = ("-launcher", "fork", "-iface", "lo", "-bind-to", "core")


@dataclass(frozen=True)
class Option:
    """One choice within a setting. The unnamed option is the library's default."""

    name: str = ""
    arguments: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    # Elsewhere the option changes nothing, so measuring it would only repeat the default.
    collectives: tuple[str, ...] = COLLECTIVES
    min_size: int = 0
    # Beyond this it cannot win.
    max_size: int | None = None


@dataclass(frozen=True)
class Contender:
    """A library in one setting, for one number of ranks."""

    launcher: str
    worker: str
    options: tuple[Option, ...]

    @property
    def name(self) -> str:
        return " ".join(option.name for option in self.options if option.name)

    @property
    def command(self) -> list[str]:
        arguments = (word for option in self.options for word in option.arguments)
        return [self.launcher, *arguments, self.worker]

    @property
    def environment(self) -> dict[str, str]:
        return {
            name: value for option in self.options for name, value in option.environment.items()
        }

    def applies_to(self, cell: Cell) -> bool:
        return all(
            cell.collective in option.collectives
            and option.min_size <= cell.size <= (option.max_size or cell.size)
            for option in self.options
        )


@dataclass(frozen=True)
class Mpi:
    """An entry of the peers.json that the build writes."""

    family: str
    version: str
    launcher: str
    worker: str

    @property
    def name(self) -> str:
        return f"{self.family}-{self.version}"

    def is_at_least(self, *version: int) -> bool:
        return tuple(int(part) for part in self.version.split(".")) >= version


def load_mpis(build_dir: Path) -> list[Mpi]:
    return [Mpi(**entry) for entry in json.loads((build_dir / "bench/peers.json").read_text())]


def processor_count() -> int:
    return len(os.sched_getaffinity(0))


def describe_processors() -> str:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    return f"{processor_count()} x {processor}"


def rankfold_contender(build_dir: Path, ranks: int, tune_malloc: bool) -> Contender:
    base = Option(RANKFOLD, ("run", "-n", str(ranks), "--"), MALLOC_TUNABLES if tune_malloc else {})
    programs = build_dir / "bin"
    return Contender(str(programs / "rankfold"), str(programs / "worker_rankfold"), (base,))


def peer_contenders(mpis: Sequence[Mpi], ranks: int) -> list[Contender]:
    choices = {"openmpi": _open_mpi_choices, "mpich": _mpich_choices}
    oversubscribed = ranks > processor_count()
    return [
        Contender(mpi.launcher, mpi.worker, options)
        for mpi in mpis
        # MPICH never yields, so each step of a call would wait for a time slice to end.
        if not (mpi.family == "mpich" and oversubscribed)
        for options in itertools.product(
            [Option(mpi.name, ("-n", str(ranks)), MALLOC_TUNABLES)],
            *choices[mpi.family](mpi, oversubscribed),
        )
    ]


def mca(**parameters: str) -> tuple[str, ...]:
    return tuple(word for name, value in parameters.items() for word in ("--mca", name, value))


def _open_mpi_choices(mpi: Mpi, oversubscribed: bool) -> Iterator[list[Option]]:
    """Yields lists of alternatives. A setting takes one from each."""
    is_version_5 = mpi.is_at_least(5)
    shared_memory = mca(pml="ob1", btl="self,sm" if is_version_5 else "self,vader")
    loopback = {"OMPI_MCA_oob_tcp_if_include": "lo", "PRTE_MCA_prte_if_include": "lo"}
    yield [Option("", ("--allow-run-as-root", *shared_memory), loopback)]

    no_cma = mca(smsc="^cma") if is_version_5 else mca(btl_vader_single_copy_mechanism="none")
    yield [Option(), Option("no-cma", no_cma, min_size=EAGER_SIZE)]

    ring = mca(
        coll_tuned_use_dynamic_rules="1",
        coll_tuned_allreduce_algorithm="ring",
        coll_tuned_allgather_algorithm="ring",
        coll_tuned_reduce_scatter_algorithm="ring",
    )
    with_counts = {"BENCH_REDUCE_SCATTER_WITH_COUNTS": "1"}
    yield [
        Option(),
        Option("ring", ring, with_counts, ("all_reduce", "all_gather", "reduce_scatter")),
    ]
    yield from open_mpi_bindings(oversubscribed)


def open_mpi_bindings(oversubscribed: bool, mapping: str | None = None) -> Iterator[list[Option]]:
    map_by = ("--map-by", mapping or "core")
    if oversubscribed:
        yield [Option("", ("--oversubscribe", *mca(mpi_yield_when_idle="1")))]
        yield [
            Option("", (*(map_by if mapping else ()), "--bind-to", "none")),
            Option("bound", (*map_by, "--bind-to", "core:overload-allowed")),
        ]
    else:
        yield [Option("", ("--use-hwthread-cpus", *map_by, "--bind-to", "core"))]


def _mpich_choices(mpi: Mpi, _oversubscribed: bool) -> Iterator[list[Option]]:
    yield [Option("", MPICH_ON_THIS_HOST, {"UCX_TLS": "self,sm"})]
    yield [Option(), Option("no-device", environment={"MPIR_CVAR_DEVICE_COLLECTIVES": "none"})]
    if mpi.is_at_least(4, 3):
        cma = {"MPIR_CVAR_CH4_CMA_ENABLE": "1"}
        yield [Option(), Option("cma", environment=cma, min_size=EAGER_SIZE)]
