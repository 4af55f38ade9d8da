"""Runs a function on ranks that are forked from the test's process, which has imported torch.

A job takes about a tenth of a second, so loop over small cases inside one.
"""

import faulthandler
import functools
import inspect
import multiprocessing
import multiprocessing.connection
import os
import pickle
import sys
import tempfile
import time
import traceback
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist

# How long the other ranks get to finish once one has failed.
GRACE = 2.0

needs_backend_class = pytest.mark.skipif(
    torch.__version__ < (2, 14), reason="this torch takes no Backend that is written in Python"
)


def init(backend="rankfold", timeout=20.0, **options):
    """init_process_group, for a rank of run_ranks."""
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    store = dist.FileStore(os.environ["TEST_STORE"], -1)
    timeout = timedelta(seconds=timeout)
    dist.init_process_group(
        backend, store=store, rank=rank, world_size=size, timeout=timeout, **options
    )


def run_ranks(body, size=2, *, backend="rankfold", timeout=20.0, limit=40.0, dying=()):
    """Returns body(rank) of every rank, and fails the test if one raises, dies or is late.

    The ranks are in a default group of that backend and timeout, unless backend is None. They are
    killed after `limit` seconds. Those in `dying` must end without a result, and give None.
    """
    context = multiprocessing.get_context("fork")
    with tempfile.TemporaryDirectory() as folder:
        processes, readers = [], {}
        try:
            for rank in range(size):
                reader, writer = context.Pipe(duplex=False)
                environment = {"RANK": rank, "WORLD_SIZE": size, "TEST_STORE": f"{folder}/store"}
                arguments = (body, rank, environment, backend, timeout, limit, writer)
                processes.append(context.Process(target=_rank, args=arguments))
                processes[-1].start()
                writer.close()
                readers[reader] = rank
            results, failures = _collect(readers, limit, dying)
        finally:
            for process in processes:
                process.kill()
                process.join()
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    return [results.get(rank) for rank in range(size)]


def on_ranks(size=2, **options):
    """Runs a test on ranks. Its first parameter is the rank, and pytest supplies the others."""

    def decorate(body):
        @functools.wraps(body)
        def test(**fixtures):
            run_ranks(functools.partial(body, **fixtures), size, **options)

        parameters = list(inspect.signature(body).parameters.values())
        test.__signature__ = inspect.Signature(parameters[1:])
        return test

    return decorate


class Signals:
    """Lets ranks wait for each other outside the backend that is under test."""

    def __init__(self):
        self._store = dist.FileStore(os.environ["TEST_STORE"] + ".signals", -1)

    def give(self, name):
        self._store.set(name, "")

    def wait(self, *names):
        self._store.wait(list(names), timedelta(seconds=30))


def _rank(body, rank, environment, backend, timeout, limit, writer):
    os.environ.update({name: str(value) for name, value in environment.items()})
    # torch remakes its thread pool at the first use after a fork. Autograd's threads race to do so.
    torch.set_num_threads(1)
    faulthandler.dump_traceback_later(limit - 1, file=sys.__stderr__)
    try:
        if backend is not None:
            init(backend, timeout)
        outcome = pickle.dumps((None, body(rank)))
        if dist.is_initialized():
            dist.destroy_process_group()
    except BaseException:
        outcome = pickle.dumps((traceback.format_exc(), None))
    sys.stdout.flush()
    sys.stderr.flush()
    writer.send_bytes(outcome)
    os._exit(0)


def _collect(readers, limit, dying):
    results, failures = {}, []
    deadline = time.monotonic() + limit
    while readers:
        ready = multiprocessing.connection.wait(readers, max(deadline - time.monotonic(), 0))
        if not ready:
            failures.append(f"ranks {sorted(readers.values())} did not finish")
            break
        for reader in ready:
            rank = readers.pop(reader)
            with reader:
                try:
                    failure, results[rank] = pickle.loads(reader.recv_bytes())
                    failure = failure or ("was to die" if rank in dying else None)
                except EOFError:
                    failure = None if rank in dying else "died"
            if failure:
                failures.append(f"rank {rank}: {failure}")
                deadline = min(deadline, time.monotonic() + GRACE)
    return results, failures
