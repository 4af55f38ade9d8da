"""One case: tries every setting, checks their results, and times the promising ones in turns."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from .cases import Case
from .results import CaseResult
from .settings import BACKENDS, Setting

# After the trial, a backend goes on in its default setting and in this many of its fastest.
FINALISTS = 2
# In a round. Ranks start a step together, but only a later one shows their usual rhythm.
FEWEST_CALLS = 2
# For checksums. Sums of floats differ with their order.
TOLERANCE = 1e-5

# Takes a setting, a number of ranks and a request. Gives each rank's answer.
Ask = Callable[..., list[Any]]


def finalists(trial_us: Mapping[Setting, float]) -> list[Setting]:
    chosen = []
    for backend in BACKENDS:
        own = sorted(
            (each for each in trial_us if each.backend == backend), key=trial_us.__getitem__
        )
        chosen += [Setting(backend), *own[:FINALISTS]]
    return list(dict.fromkeys(chosen))


def run_contest(
    case: Case, ranks: int, settings: Sequence[Setting], ask: Ask, rounds: int, seconds: float
) -> CaseResult:
    def measure(setting: Setting, expected_us: float | None = None) -> float:
        calls = max(FEWEST_CALLS, round(1e6 * seconds / expected_us)) if expected_us else 1
        return float(max(ask(setting, ranks, "measure", calls)))

    result = CaseResult(case, ranks)
    trial_us = {}
    expected = None
    for setting in (each for each in settings if each.applies_to(case)):
        checksums = ask(setting, ranks, "prepare", asdict(case))
        expected = expected or checksums
        pairs = zip(checksums, expected, strict=True)
        if not all(math.isclose(*pair, rel_tol=TOLERANCE) for pair in pairs):
            raise ArithmeticError(
                f"{case.name} on {ranks} ranks: {setting.name} gave the checksums {checksums}, "
                f"but {settings[0].name} gave {expected}"
            )
        # The first calls are slow, so they understate how many fit a round.
        estimate_us = measure(setting)
        while (time_us := measure(setting, estimate_us)) < estimate_us / 2:
            estimate_us = time_us
        trial_us[setting] = result.trial_us[setting.name] = time_us

    line_up = finalists(trial_us)
    for _ in range(rounds):
        for setting in line_up:
            times = result.rounds_us.setdefault(setting.name, [])
            times.append(measure(setting, min([trial_us[setting], *times])))
        # Each round starts elsewhere, so that no setting is always first.
        line_up = line_up[1:] + line_up[:1]
    return result
