"""Times the contenders of a case in turns, with a copy among them."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from .abi import Library
from .device import Device, Timer
from .results import FLOOR, Result

_COPY_BYTES = 1 << 30
_MOST_CALLS = 200


@dataclass
class Contest:
    timers: dict[str, Timer]
    # What any method must read plus write.
    least_bytes: int
    # For each other contender, its least time over rankfold's; or None, if that is only shown.
    targets: dict[str, float | None]


# Checks rankfold's result, and keeps the data alive while the contest lasts.
Case = Callable[[Library, Device], AbstractContextManager[Contest]]


def require_equal(result: torch.Tensor, expected: torch.Tensor) -> None:
    if not torch.equal(result, expected):
        raise ArithmeticError(f"{int((result != expected).sum())} elements differ from PyTorch's")


def measure(name: str, contest: Contest, device: Device, rounds: int, seconds: float) -> Result:
    timers = {**contest.timers, FLOOR: _floor_timer(device, contest.least_bytes)}
    calls = {contender: _calls_in(seconds, timer) for contender, timer in timers.items()}
    rounds_us: dict[str, list[float]] = {contender: [] for contender in timers}
    for _ in range(rounds):
        for contender, timer in timers.items():
            rounds_us[contender].append(1e6 * timer(calls[contender]) / calls[contender])
    return Result(name, contest.least_bytes, contest.targets, rounds_us)


def _floor_timer(device: Device, least_bytes: int) -> Timer:
    """The time for that many bytes, at the bandwidth of a copy that no cache holds."""
    source = device.empty(device.scaled(_COPY_BYTES), dtype=torch.uint8).random_()
    target = torch.empty_like(source)
    copy = device.timer(lambda: target.copy_(source))
    share: float = least_bytes / (2 * source.nbytes)
    return lambda calls: copy(calls) * share


def _calls_in(seconds: float, timer: Timer) -> int:
    timer(1)  # The first call loads kernels and allocates.
    return min(math.ceil(seconds / timer(1)), _MOST_CALLS)
