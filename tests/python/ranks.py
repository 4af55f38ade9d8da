"""Runs a test's body on several ranks."""

import os
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import rankfold

TIME_LIMIT = 30


def on_threads(size, body):
    """Gives body(rank) of each rank."""
    with ThreadPoolExecutor(size) as pool:
        return [future.result() for future in [pool.submit(body, rank) for rank in range(size)]]


def on_ranks(size, body, **options):
    """Gives body(comm) of each rank. Ranks are threads, and none leaves before the others."""
    key = rankfold.unique_id()
    end = threading.Barrier(size)

    def run(rank):
        with rankfold.Communicator.from_id(key, rank, size, timeout=TIME_LIMIT, **options) as comm:
            try:
                return body(comm)
            except BaseException:
                comm.abort()
                raise
            finally:
                end.wait(2 * TIME_LIMIT)

    with ThreadPoolExecutor(size) as pool:
        futures = [pool.submit(run, rank) for rank in range(size)]
    errors = [future.exception() for future in futures if future.exception()]
    if errors:
        raise min(errors, key=lambda error: isinstance(error, rankfold.AbortedError))
    return [future.result() for future in futures]


def start_peer(code):
    """Runs code as rank 1 of two. Gives its process, and the communicator of rank 0."""
    key = rankfold.unique_id()
    prelude = (
        "import os, signal, sys, threading, time, numpy as np, rankfold\n"
        "comm = rankfold.Communicator.from_id(bytes.fromhex(os.environ['KEY']), 1, 2, "
        f"timeout={TIME_LIMIT})\n"
    )
    process = subprocess.Popen(
        [sys.executable, "-W", "ignore::DeprecationWarning", "-c", prelude + textwrap.dedent(code)],
        env=os.environ | {"KEY": key.hex()},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    try:
        return process, rankfold.Communicator.from_id(key, 0, 2, timeout=TIME_LIMIT)
    except BaseException:
        process.kill()
        raise


def wait_until(condition):
    deadline = time.monotonic() + TIME_LIMIT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)
