"""Runs one library in a process of its own. Usage: python -m indexed_comparison.worker LIBRARY

It reads requests from standard input, and answers each on one line, as JSON.
"""

import ctypes
import gc
import importlib
import json
import os
import resource
import signal
import statistics
import sys
import time
import warnings
from typing import Any

from .cases import CASES
from .data import Data, Form, checksum

_PR_SET_PDEATHSIG = 1
_WARM_UP_SECONDS = 0.01
# Long enough to hide the clock.
_BATCH_SECONDS = 100e-6
_LEAST_SAMPLES = 3
# A form whose call takes longer is not timed again before the field is cut.
_SLOW_SECONDS = 0.4


def _time_calls(form: Form, calls: int) -> float:
    run = form.run
    start = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - start) / calls


def _measure(form: Form, seconds: float, least_samples: int) -> dict[str, float]:
    end = time.perf_counter() + _WARM_UP_SECONDS
    once = _time_calls(form, 1)
    while time.perf_counter() < end:
        once = _time_calls(form, 1)
    batch = 1 + int(_BATCH_SECONDS / once)
    samples: list[float] = []
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    end = time.perf_counter() + seconds
    while len(samples) < least_samples or time.perf_counter() < end:
        samples.append(_time_calls(form, batch))
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults
    return {"time_us": statistics.median(samples) * 1e6, "faults": faults / len(samples) / batch}


class Worker:
    def __init__(self, library: str) -> None:
        self._module = importlib.import_module(f".with_{library}", __package__)
        self._data: Data | None = None
        self._forms: dict[str, Form] = {}

    def version(self) -> str:
        return str(self._module.VERSION)

    def try_case(self, name: str) -> dict[str, dict[str, Any]]:
        """For each form: the checksum of its result and a rough time, or why it cannot run."""
        self._forms.clear()
        gc.collect()
        self._data = Data(CASES[name])
        trials: dict[str, dict[str, Any]] = {}
        for form_name, build in self._module.forms(self._data):
            try:
                form = build()
                start = time.perf_counter()
                result = form.run()
                seconds = time.perf_counter() - start
                trial = {"checksum": checksum(form.read(result)), "time_us": seconds * 1e6}
            except Exception as error:  # Each library has its own types for "not implemented".
                trials[form_name] = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
                continue
            del result
            if seconds < _SLOW_SECONDS:
                trial["time_us"] = _measure(form, _WARM_UP_SECONDS, 1)["time_us"]
            self._forms[form_name], trials[form_name] = form, trial
        return trials

    def measure(self, form_name: str, seconds: float) -> dict[str, float]:
        return _measure(self._forms[form_name], seconds, _LEAST_SAMPLES)


def main() -> None:
    # A stopped worker would never notice the end of its input.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    # Whatever a library prints goes to standard error.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    worker = Worker(sys.argv[1])
    gc.freeze()
    gc.disable()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(worker, method)(*arguments)), file=answers, flush=True)


if __name__ == "__main__":
    main()
