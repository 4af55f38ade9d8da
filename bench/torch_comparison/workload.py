"""What a rank runs for a case."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    # The call that is timed.
    run: Callable[[], object]
    # Runs first. Gives a number that depends on the results, on which all settings must agree.
    check: Callable[[], float]
