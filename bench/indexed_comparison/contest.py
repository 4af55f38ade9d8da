"""One case: tries every contender, checks their results, and times the promising ones in turns."""

from collections.abc import Mapping
from typing import Any, Protocol

from .results import CaseResult, is_ours

# After the trial, this many peers go on at most, each within this factor of the fastest.
FINALISTS = 4
MARGIN = 2.0
WRONG = "its result differs from the others'"


class Worker(Protocol):
    def ask(self, *request: object) -> Any: ...


def dissenters(checksums: Mapping[str, int]) -> list[str]:
    """Those outside the result that the most libraries gave; everyone, if there is a tie."""
    support = {
        checksum: len({name.split()[0] for name in checksums if checksums[name] == checksum})
        for checksum in checksums.values()
    }
    leaders = [checksum for checksum in support if support[checksum] == max(support.values())]
    return [name for name in checksums if [checksums[name]] != leaders]


def finalists(trial_us: Mapping[str, float]) -> list[str]:
    peers = sorted((name for name in trial_us if not is_ours(name)), key=trial_us.__getitem__)
    near = [name for name in peers if trial_us[name] <= MARGIN * trial_us[peers[0]]]
    return [*filter(is_ours, trial_us), *near[:FINALISTS]]


def run_contest(
    case_name: str, workers: Mapping[str, Worker], rounds: int, seconds: float
) -> CaseResult:
    result = CaseResult()
    checksums = {}
    for library, worker in workers.items():
        for form, trial in worker.ask("try_case", case_name).items():
            name = f"{library} {form}"
            if "error" in trial:
                result.left_out[name] = trial["error"]
            else:
                result.trial_us[name], checksums[name] = trial["time_us"], trial["checksum"]
    result.left_out.update(dict.fromkeys(dissenters(checksums), WRONG))

    line_up = finalists({k: v for k, v in result.trial_us.items() if k not in result.left_out})
    for _ in range(rounds):
        for name in line_up:
            library, form = name.split(maxsplit=1)
            sample = workers[library].ask("measure", form, seconds)
            result.rounds_us.setdefault(name, []).append(sample["time_us"])
            result.faults[name] = min(sample["faults"], result.faults.get(name, sample["faults"]))
        # Each round starts elsewhere, so that no contender is always first.
        line_up = line_up[1:] + line_up[:1]
    return result
