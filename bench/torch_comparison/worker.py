"""Imports torch once, forks a job for each setting, and passes requests on to the jobs' ranks.

Requests and answers are lines of JSON. A job is stopped between requests, so that its threads
cannot slow another's.
"""

import gc
import json
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from multiprocessing.connection import Connection
from typing import Any

import torch
import torch._dynamo  # Optimizers load it, which takes seconds.
import torch.distributed as dist

import rankfold.torch

from . import with_collectives, with_sharding, with_training
from .cases import Case
from .settings import Setting
from .workload import Workload

TIMEOUT = timedelta(minutes=2)

WORKLOADS: dict[str, Callable[[Case], Workload]] = {
    "all_reduce": with_collectives.all_reduce,
    "async_all_reduce": with_collectives.async_all_reduce,
    "reduce_scatter": with_collectives.reduce_scatter,
    "all_gather": with_collectives.all_gather,
    "broadcast": with_collectives.broadcast,
    "all_to_all": with_collectives.all_to_all,
    "barrier": with_collectives.barrier,
    "unshared": with_training.unshared,
    "ddp": with_training.ddp,
    "fsdp2": with_training.fsdp2,
    "uniform": with_sharding.uniform,
    "zipf": with_sharding.zipf,
    "zipf_layer": with_sharding.zipf_layer,
    "moe": with_sharding.moe,
}


class Rank:
    """Its methods are the requests."""

    def __init__(self, setting: Setting, rank: int, size: int, store_file: str) -> None:
        processors = sorted(os.sched_getaffinity(0))
        self._processor_count = len(processors)
        if setting.pinned:
            os.sched_setaffinity(0, [processors[rank % len(processors)]])
        if setting.batch:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        store = dist.FileStore(store_file, size)
        dist.init_process_group(
            setting.backend, store=store, rank=rank, world_size=size, timeout=TIMEOUT
        )

    def versions(self) -> str:
        return f"rankfold {rankfold.__version__}, torch {torch.__version__}"

    def prepare(self, fields: dict[str, Any]) -> float:
        """Gives the checksum."""
        case = Case(**fields)
        torch.set_num_threads(self._processor_count if case.every_core else 1)
        self._workload = WORKLOADS[case.workload](case)
        return self._workload.check()

    def measure(self, calls: int) -> float:
        """Gives the microseconds per call."""
        run = self._workload.run
        for _ in range(calls // 10):
            run()
        dist.barrier()
        start = time.perf_counter()
        for _ in range(calls):
            run()
        elapsed = time.perf_counter() - start
        dist.barrier()  # Reporting would take a processor from the ranks that are not done.
        return 1e6 * elapsed / calls


def serve(pipe: Connection, setting: Setting, rank: int, size: int, store_file: str) -> None:
    server = Rank(setting, rank, size, store_file)
    while True:
        method, *arguments = pipe.recv()
        pipe.send(getattr(server, method)(*arguments))


class Job:
    def __init__(self, setting: Setting, size: int, store_file: str) -> None:
        context = multiprocessing.get_context("fork")
        self._pipes, self._processes = [], []
        for rank in range(size):
            ours, theirs = context.Pipe()
            process = context.Process(target=serve, args=(theirs, setting, rank, size, store_file))
            process.start()
            theirs.close()
            self._pipes.append(ours)
            self._processes.append(process)

    def ask(self, request: list[Any]) -> list[Any]:
        """Gives every rank's answer."""
        self._signal(signal.SIGCONT)
        for pipe in self._pipes:
            pipe.send(request)
        answers = [pipe.recv() for pipe in self._pipes]
        self._signal(signal.SIGSTOP)
        return answers

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.join()

    def _signal(self, number: int) -> None:
        for process in self._processes:
            assert process.pid
            os.kill(process.pid, number)


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Gloo prints there.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork.
    gc.freeze()  # Or each rank's first collection would copy most of its pages.
    jobs: dict[tuple[Setting, int], Job] = {}
    with tempfile.TemporaryDirectory() as folder:
        try:
            for line in sys.stdin:
                fields, size, request = json.loads(line)
                key = Setting(**fields), size
                if key not in jobs:
                    jobs[key] = Job(*key, store_file=f"{folder}/{len(jobs)}")
                print(json.dumps(jobs[key].ask(request)), file=answers, flush=True)
        finally:
            for job in jobs.values():
                job.close()


if __name__ == "__main__":
    main()
    os._exit(0)  # Unloading torch takes long, and Triton complains of leaks.
