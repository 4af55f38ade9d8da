"""The settings in which each backend is tried."""

import itertools
from dataclasses import dataclass

from comparison.contenders import MALLOC_TUNABLES, RANKFOLD

from .cases import Case

GLOO = "gloo"
BACKENDS = (RANKFOLD, GLOO)

COMMON_ENVIRONMENT = {
    "GLOO_SOCKET_IFNAME": "lo",
    # The flight recorder is off for rankfold, so Gloo does not pay for it either.
    "TORCH_FR_BUFFER_SIZE": "0",
    # Where ranks share the cores, OpenMP's spinning would take most of the time on either backend.
    "OMP_WAIT_POLICY": "passive",
}
TUNED_ENVIRONMENT = {
    **MALLOC_TUNABLES,
    # The arenas of other threads give their memory back whatever the trim threshold.
    "MALLOC_ARENA_MAX": "1",
}


@dataclass(frozen=True)
class Setting:
    backend: str
    # The process starts with TUNED_ENVIRONMENT.
    tuned: bool = False
    # All threads of a rank stay on one processor.
    pinned: bool = False
    # Under SCHED_BATCH, a thread that wakes does not preempt the one that woke it.
    batch: bool = False

    @property
    def name(self) -> str:
        flags = [flag for flag in ("tuned", "pinned", "batch") if getattr(self, flag)]
        return " ".join([self.backend, *flags])

    def applies_to(self, case: Case) -> bool:
        return not (self.pinned and case.every_core)


def list_settings(defaults_only: bool) -> list[Setting]:
    settings = [Setting(backend) for backend in BACKENDS]
    if not defaults_only:
        choices = itertools.product(BACKENDS, [True], [False, True], [False, True])
        settings += itertools.starmap(Setting, choices)
    return settings
