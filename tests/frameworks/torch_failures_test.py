"""Failures are DistBackendError, name their ranks, and reach whoever waits."""

import os
import pickle
import signal
import threading
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from ranks import Signals, init, on_ranks
from torch.nn.parallel import DistributedDataParallel

import rankfold

SHORT = timedelta(seconds=0.1)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def assert_fails(cause, ranks, call, *arguments, match=None, **keywords):
    with pytest.raises(dist.DistBackendError, match=match) as caught:
        call(*arguments, **keywords)
    assert isinstance(caught.value.__cause__, cause)
    assert caught.value.ranks == caught.value.__cause__.ranks == tuple(ranks)
    return caught.value


def assert_future_fails(cause, ranks, future, match):
    for get in (future.wait, future.value):
        if torch.__version__ >= (2, 16):
            assert_fails(cause, ranks, get, match=match)
        else:
            with pytest.raises(RuntimeError, match=f"DistBackendError: .*{match}"):
                get()


@on_ranks(2)
def test_a_mismatch(rank):
    x = torch.ones(4 + 2 * rank)
    error = assert_fails(rankfold.MismatchError, [0, 1], dist.all_reduce, x, match="count=6")
    assert pickle.loads(pickle.dumps(error)).ranks == (0, 1)

    # A later call gives the same error, and a non-blocking one gives it to its Work.
    assert_fails(rankfold.MismatchError, [0, 1], dist.barrier)
    work = dist.barrier(async_op=True)
    assert_future_fails(rankfold.MismatchError, [0, 1], work.get_future(), "count=6")
    assert_fails(rankfold.MismatchError, [0, 1], dist.recv, x, 1 - rank)


@on_ranks(3, dying=[2])
def test_a_lost_rank_reaches_every_kind_of_wait(rank):
    signals = Signals()
    if rank == 2:
        signals.wait("0", "1")
        die()
    works = [
        dist.all_reduce(torch.ones(2), async_op=True),
        dist.all_reduce(torch.ones(2).to_sparse(), async_op=True),
        dist.group.WORLD.allreduce_coalesced([torch.ones(2), torch.ones(3)]),
        dist.irecv(torch.ones(2), 2),
        dist.irecv(torch.ones(2)),
        dist.isend(torch.ones(500_000), 2),
    ]
    futures = [work.get_future() for work in works]
    chained = futures[0].then(lambda done: done.value())
    signals.give(str(rank))
    for work, future in zip(works, futures, strict=True):
        assert_future_fails(rankfold.PeerLostError, [2], future, "rank 2")
        assert_fails(rankfold.PeerLostError, [2], work.wait)
        assert work.is_completed()
    with pytest.raises(RuntimeError, match="rank 2"):
        chained.wait()
    signals.give(f"{rank} saw it")
    signals.wait("0 saw it", "1 saw it")


@on_ranks(2, dying=[1])
def test_a_lost_rank_reaches_the_reducer_of_ddp(rank):
    model = DistributedDataParallel(torch.nn.Linear(4, 4))
    loss = model(torch.ones(4)).sum()
    dist.barrier()
    if rank == 1:
        die()
    with pytest.raises(RuntimeError, match="rank 1 exited"):
        loss.backward()


@on_ranks(3, dying=[2])
def test_an_error_of_a_subgroup_gives_the_global_rank_too(rank):
    group = dist.new_group([0, 2])
    dist.barrier()
    if rank == 2:
        die()
    if rank == 0:
        assert_fails(rankfold.PeerLostError, [1], dist.barrier, group, match="1 is global rank 2")


@pytest.mark.parametrize("given_to", ["new_group", "set_timeout", "the call"])
@on_ranks(2, backend=None)
def test_the_timeout_of_torch_wins_over_the_setting(rank, given_to):
    os.environ["RANKFOLD_TIMEOUT"] = "0.001" if given_to == "new_group" else "none"
    init()
    seconds = 1 if given_to == "new_group" else 0.1  # It must also be enough for the creation.
    timeout = timedelta(seconds=seconds)
    dist.barrier()
    group = dist.new_group(timeout=timeout if given_to == "new_group" else None)
    if given_to == "set_timeout":
        group.set_timeout(timeout)
    if rank == 0:
        options = dist.AllreduceOptions()
        if given_to == "the call":
            options.timeout = timeout
        work = group.allreduce([torch.ones(1)], options)
        assert_fails(rankfold.TimeoutError, [1], work.wait, match=f"after {seconds} s")
    dist.barrier()


@on_ranks(2, backend=None)
def test_a_rank_that_never_joins(rank):
    if rank == 0:
        assert_fails(rankfold.TimeoutError, [1], init, timeout=0.2)


@on_ranks(4)
def test_monitored_barrier_names_all_that_are_missing(rank):
    signals = Signals()
    dist.monitored_barrier()
    dist.monitored_barrier(timeout=timedelta(seconds=20), wait_all_ranks=True)
    if rank in (0, 2):
        signals.give(f"{rank} is here")
        signals.wait("0 is here", "2 is here")
        assert_fails(rankfold.TimeoutError, [1, 3], dist.monitored_barrier, timeout=5 * SHORT)
        signals.give(f"{rank} failed")
    signals.wait("0 failed", "2 failed")


@on_ranks(2)
def test_bad_arguments_on_every_rank_leave_the_group_usable(rank):
    group, x = dist.group.WORLD, torch.ones(3)
    for match, call in [
        ("band", lambda: dist.all_reduce(x, dist.ReduceOp.BAND, async_op=True)),
        ("one tensor for each rank, not 2", lambda: group.allreduce([x, x])),
        ("2", lambda: dist.all_gather([torch.ones(3)], x)),
        ("equal blocks", lambda: dist.all_to_all_single(x, torch.ones(3), None, [1, 2])),
        ("3", lambda: dist.all_to_all_single(x, torch.ones(3), [1, 1], [1, 1])),
        ("8 dimensions", lambda: dist.all_reduce(torch.ones([1] * 9).to_sparse())),
    ]:
        with pytest.raises(dist.DistBackendError, match=match) as caught:
            call()
        assert isinstance(caught.value, ValueError)
    assert x.tolist() == [1, 1, 1]
    dist.all_reduce(x)
    assert x.tolist() == [2, 2, 2]


@on_ranks(2)
def test_a_bad_argument_on_one_rank_is_a_mismatch_on_the_others(rank):
    x = torch.ones(2)
    if rank == 1:
        assert_fails(rankfold.InvalidArgumentError, [1], dist.group.WORLD.allreduce, [x, x])
    assert_fails(rankfold.MismatchError, [0, 1], dist.all_reduce, x)


@on_ranks(1)
def test_a_tensor_of_another_device_is_refused(rank):
    with pytest.raises(RuntimeError, match="xpu"):
        dist.group.WORLD._get_backend(torch.device("xpu"))
    backend = dist.group.WORLD._get_backend(torch.device("cpu"))
    x = torch.ones(2, device="meta")
    with pytest.raises(dist.DistBackendError, match=r"meta|host memory"):
        backend.allreduce([x], dist.AllreduceOptions())
    with pytest.raises(dist.DistBackendError, match="CUDA tensor, not one on meta"):
        backend.send([x], 0, 0)


@on_ranks(2)
def test_an_abort_from_another_thread_ends_every_wait(rank):
    signals = Signals()
    receive = dist.irecv(torch.ones(1))
    if rank == 0:
        signals.wait("posted")
        threading.Timer(0.05, dist.group.WORLD.abort).start()
        assert_fails(rankfold.AbortedError, [0], dist.barrier)
    else:
        signals.give("posted")
    assert_fails(rankfold.AbortedError, [0], receive.wait)
    dist.distributed_c10d._abort_process_group()
    assert not dist.is_initialized()


@on_ranks(2)
def test_ctrl_c_interrupts_a_collective(rank):
    if rank == 0:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            dist.barrier()
        assert_fails(rankfold.AbortedError, [0], dist.barrier)
    else:
        assert_fails(rankfold.AbortedError, [0], dist.recv, torch.ones(1), 0)


@on_ranks(2)
def test_what_a_signal_handler_raises_ends_a_timed_wait(rank):
    def ring(*_):
        raise LookupError

    if rank == 0:
        signal.signal(signal.SIGALRM, ring)
        work = dist.barrier(async_op=True)
        with pytest.raises(LookupError):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            work.wait(timedelta(seconds=20))
        Signals().give("ended")
    else:
        Signals().wait("ended")


def test_a_forked_rank_that_ends_without_destroy_has_not_crashed(tmp_path):
    def main(rank):
        dist.init_process_group("rankfold", f"file://{tmp_path}/store", SHORT * 200, 3, rank)
        dist.barrier()
        if rank == 0:
            dist.recv(torch.empty(1), 2)
        if rank == 2:
            time.sleep(1)  # Longer than others put up with a crashed bystander.
            dist.send(torch.ones(1), 0)

    job = torch.multiprocessing.start_processes(main, nprocs=3, join=False, start_method="fork")
    deadline = time.monotonic() + 40
    try:
        while not job.join(1):
            assert time.monotonic() < deadline
    finally:
        for process in job.processes:
            process.kill()
