"""Runs one job, within a time limit, and reads its times."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from .cells import MIB, Cell
from .contenders import MALLOC_TUNABLES, Contender
from .layouts import SHM, Layout, Traffic

START_LIMIT_SECONDS = 30.0
# Far slower than any library that could win a cell.
SLOWEST_BYTES_PER_SECOND = 50 * MIB
GRACE_SECONDS = 5.0


@dataclass(frozen=True)
class Budget:
    """What a worker spends on each cell."""

    milliseconds: float
    min_samples: int


@dataclass
class Outcome:
    wall_seconds: float
    times_us: dict[Cell, float] = field(default_factory=dict)
    fence_ns: dict[Cell, float] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    has_wrong_results: bool = False


def launch(
    contender: Contender, cells: Sequence[Cell], budget: Budget, layout: Layout = SHM
) -> Outcome:
    """Measures cells of one rank count. Those finished before a failure still count."""
    arguments = [str(budget.milliseconds), str(budget.min_samples), *(cell.word for cell in cells)]
    inherited = {name: value for name, value in os.environ.items() if name not in MALLOC_TUNABLES}
    inherited["BENCH_PROCESSORS"] = " ".join(map(str, sorted(os.sched_getaffinity(0))))
    limit = START_LIMIT_SECONDS + sum(
        budget.milliseconds / 100 + cell.size * cell.ranks / SLOWEST_BYTES_PER_SECOND
        for cell in cells
    )
    started = time.perf_counter()
    output, failure = _run(
        [*contender.command, *arguments], {**inherited, **contender.environment}, limit
    )
    outcome = Outcome(time.perf_counter() - started)
    _read_cells(output, cells, layout, outcome)
    if failure:
        outcome.problems.append(failure)
    elif len(outcome.times_us) < len(cells) and not outcome.problems:
        outcome.problems.append(f"reported {len(outcome.times_us)} of {len(cells)} cells")
    return outcome


def _read_cells(output: str, cells: Sequence[Cell], layout: Layout, outcome: Outcome) -> None:
    by_word = {cell.word: cell for cell in cells}
    # Libraries print warnings here too, and not always whole lines.
    for record in map(json.loads, re.findall(r'\{"cell"[^{}\n]*\}', output)):
        cell = by_word[record["cell"]]
        if record["wrong"]:
            outcome.has_wrong_results = True
            outcome.problems.append(f"{record['wrong']} wrong elements in {cell.word}")
        elif record["ranks"] != cell.ranks:
            # Under another library's launcher, each process is a world of one.
            outcome.problems.append(f"the job's size was {record['ranks']}")
            return
        elif detour := layout.find_detour(cell, Traffic(*record["traffic"])):
            outcome.problems.append(detour)
        else:
            outcome.times_us[cell] = record["time_us"]
            if record["fence_ns"]:
                outcome.fence_ns[cell] = record["fence_ns"]


def _run(command: list[str], environment: dict[str, str], limit: float) -> tuple[str, str | None]:
    """Returns the standard output, and what went wrong if anything did."""
    try:
        job = subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        return "", f"cannot start: {error}"
    with job:
        try:
            output, errors = job.communicate(timeout=limit)
        except subprocess.TimeoutExpired:
            return _stop(job), f"stopped at its limit of {limit:.0f} s"
        except KeyboardInterrupt:
            _stop(job)
            raise
    if job.returncode != 0:
        return output, f"exit status {job.returncode}: {' '.join(errors.split())[:400]}"
    return output, None


def _stop(job: subprocess.Popen[str]) -> str:
    """Returns the output so far. SIGTERM comes first because it lets a launcher end its ranks."""
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(job.pid, signal_number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            return job.communicate(timeout=GRACE_SECONDS)[0]
    return ""
