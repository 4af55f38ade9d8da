"""Signals, forks and exits."""

import signal
from pathlib import Path

import numpy as np
import pytest
from ranks import TIME_LIMIT, wait_until

import rankfold


def finish(process):
    return process.communicate(timeout=TIME_LIMIT)[0], process.returncode


def is_asleep(process):
    """Whether its main thread is in a system call that waits."""
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[0] == "S"


# Each tells rank 0, from within the call, that it has begun.
WAITS = [
    "comm.send_recv(1, 0, np.zeros((), int), 0)",
    "comm.send_recv(1, 0, np.zeros((), int), 0, async_op=True).wait()",
    "comm.send_recv(1, 0, np.zeros((), int), 0, async_op=True).wait(1000)",
]


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_interrupts_a_wait_and_tells_the_others(peer, wait):
    process, comm = peer(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            {wait}
        except KeyboardInterrupt:
            print("interrupted")
        input()
    """)
    comm.recv(np.zeros((), int), 1)
    wait_until(lambda: is_asleep(process))
    process.send_signal(signal.SIGINT)
    with pytest.raises(rankfold.AbortedError) as caught:
        comm.recv(np.zeros(1), 1, tag=9)
    assert caught.value.ranks == (1,)
    assert process.communicate("\n", TIME_LIMIT)[0] == "interrupted\n"


def test_ctrl_c_interrupts_a_creation(peer):
    process, _ = peer("""
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            rankfold.Communicator.from_id(rankfold.unique_id(), 0, 2)
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert finish(process) == ("interrupted\n", 0)


def test_a_handler_may_close_but_not_use_the_interrupted_communicator(peer):
    process, comm = peer(f"""
        def handle(*_):
            try:
                comm.barrier()
            except rankfold.InvalidArgumentError as error:
                print(error)
            comm.close()
            sys.exit(3)
        signal.signal(signal.SIGTERM, handle)
        {WAITS[0]}
    """)
    comm.recv(np.zeros((), int), 1)
    process.send_signal(signal.SIGTERM)
    output, status = finish(process)
    assert "this signal handler has interrupted" in output
    assert status == 3


def test_a_forked_child_neither_uses_nor_disturbs_a_communicator(peer):
    process, comm = peer("""
        request = comm.all_reduce(1, async_op=True)
        request.add_done_callback(id)
        shared = rankfold.shared_empty(10)
        if os.fork() == 0:
            for use in (comm.barrier, request.wait):
                try:
                    use()
                except rankfold.InvalidArgumentError as error:
                    print("fork" in str(error))
            print(rankfold.gather(np.arange(1 << 20), np.arange(1 << 20)).sum(), flush=True)
            del request, shared
            sys.exit()
        assert os.wait()[1] == 0
        comm.send(1, 0)
        print(request.wait())
    """)
    comm.recv(np.zeros((), int), 1)
    assert comm.all_reduce(1) == 2
    assert finish(process) == (f"True\nTrue\n{sum(range(1 << 20))}\n2\n", 0)


def test_a_forked_child_does_not_hide_its_parents_death(peer):
    process, comm = peer("""
        if os.fork() == 0:
            sys.stdin.read()
            os._exit(0)
        os.kill(os.getpid(), signal.SIGKILL)
    """)
    with pytest.raises(rankfold.PeerLostError) as caught:
        comm.barrier()
    assert caught.value.ranks == (1,)
    assert comm.shrink().all_reduce(5) == 5
    assert finish(process) == ("", -signal.SIGKILL)


def test_exit_is_clean_with_calls_and_callbacks_under_way(peer):
    process, _ = peer("""
        def block(call):
            try:
                call()
            except rankfold.Error:
                while True:
                    rankfold.gather(np.arange(1000), [1])
        request = comm.recv(np.zeros(1), 0, async_op=True)
        request.add_done_callback(lambda _: print("ended"))
        comm.recv(np.zeros(4)[::2], 0, async_op=True)
        for call in (request.wait, comm.barrier, comm.barrier):
            threading.Thread(target=block, args=[call], daemon=True).start()
        time.sleep(0.05)
    """)
    assert finish(process) == ("ended\n", 0)


def test_what_a_rank_sent_before_it_exited_arrives(peer):
    process, comm = peer("comm.send(np.arange(3), 0)")
    assert finish(process) == ("", 0)
    assert comm.recv(np.zeros(3, int), 1).tolist() == [0, 1, 2]
