"""rankfold.spawn: results, output, failures, and what is left afterwards."""

import os
import signal
import socket
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import rankfold

# Longer than the tests' time limit, so that a rank that is not ended fails its test.
FOREVER = 1000


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def start_python(*words, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, *words], text=True, **pipes, **options)


def test_a_closure_gets_comm_and_args_and_results_come_in_rank_order(capsys):
    offset = 100

    def work(comm, scale):
        time.sleep(0.02 * (comm.size - comm.rank))
        print("é from", comm.rank)
        os.write(2, b"\xff\n")
        return comm.rank, offset + scale * int(comm.all_reduce(np.array([comm.rank]))[0])

    descriptors = set(Path("/proc/self/fd").iterdir())
    assert rankfold.spawn(work, 3, args=(2,)) == [(0, 106), (1, 106), (2, 106)]
    output = capsys.readouterr()
    assert sorted(output.out.splitlines()) == ["é from 0", "é from 1", "é from 2"]
    assert output.err == "\\xff\n" * 3
    assert set(Path("/proc/self/fd").iterdir()) == descriptors


def test_a_function_without_a_spare_parameter_gets_no_comm():
    results = rankfold.spawn(lambda word: (word, rankfold.init().rank), 2, ["a"])
    assert results == [("a", 0), ("a", 1)]


def test_a_python_without_memfd_create_will_do(monkeypatch):
    def work():
        vars(os).pop("memfd_create", None)
        return "result"

    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert rankfold.spawn(work, 1) == ["result"]


def test_large_arguments_results_and_output_get_through(capsys):
    def work(comm, x):
        print("x" * 300_000)
        return x + comm.rank

    x = np.arange(1 << 21)
    for rank, result in enumerate(rankfold.spawn(work, 2, (x,))):
        assert np.array_equal(result, x + rank)
        assert result.flags.writeable
    assert len(capsys.readouterr().out) == 2 * 300_001


def test_a_script_needs_no_guard_and_its_path_flags_and_cells_reach_the_ranks(tmp_path):
    (tmp_path / "hidden").mkdir()
    (tmp_path / "hidden" / "helper.py").write_text("def double(x): return 2 * x")
    script = """
        import inspect, linecache, sys
        sys.path.append("hidden")
        import helper, rankfold

        class Box:
            def __init__(self, *contents):
                self.contents = contents

        cell = "def in_cell(): pass\\n"
        linecache.cache["<cell>"] = (len(cell), None, [cell], "<cell>")
        exec(compile(cell, "<cell>", "exec"))

        def work(comm):
            source = inspect.getsourcelines(in_cell)[0]
            return Box(helper.double(comm.rank), sys.argv[1], sys.flags.optimize, source)

        print("once")
        box = rankfold.spawn(work, 2)[1]
        print(isinstance(box, Box), *box.contents)
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    output = start_python("-O", "script.py", "word", cwd=tmp_path).communicate()
    assert output == ("once\nTrue 2 word 1 ['def in_cell(): pass\\n']\n", "")


def test_a_module_that_spawns_as_it_is_imported_is_refused(tmp_path):
    (tmp_path / "eager.py").write_text("import rankfold\ndef f(): pass\nrankfold.spawn(f, 1)\n")
    _, errors = start_python("-c", "import eager", cwd=tmp_path).communicate()
    assert "calls spawn again" in errors


def test_the_secret_is_in_no_command_line_and_torchs_port_is_free():
    def work():
        pid, commands = os.getpid(), []
        for _ in ("rank", "supervisor", "launcher"):
            commands.append(Path(f"/proc/{pid}/cmdline").read_text())
            pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
        if os.environ["RANK"] == "0":
            address = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
            socket.create_server(address).close()
        return commands, dict(os.environ)

    for rank, (commands, environment) in enumerate(rankfold.spawn(work, 2)):
        assert "--report-to" in commands[2]
        assert not any(environment["RANKFOLD_SECRET"] in command for command in commands)
        assert (environment["RANK"], environment["WORLD_SIZE"]) == (str(rank), "2")


def test_the_first_cause_is_raised_with_its_rank_and_traceback(capsys):
    def work(comm):
        if comm.rank == 2:
            # The peers' errors reach the parent first.
            comm.abort()
            time.sleep(0.2)
            raise KeyError("the cause")
        comm.barrier()

    with pytest.raises(KeyError, match="the cause") as raised:
        rankfold.spawn(work, 3)
    origin = raised.value.__cause__
    assert origin.ranks == (2,)
    assert "rank 2 raised" in str(origin)
    assert 'raise KeyError("the cause")' in str(origin)
    assert capsys.readouterr() == ("", "")


def test_a_killed_rank_is_named_with_its_signal_and_a_sleeping_one_is_ended(capsys):
    def work(comm):
        print(os.getpid())
        comm.barrier()
        if comm.rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        if comm.rank == 2:
            time.sleep(FOREVER)
        comm.barrier()

    with pytest.raises(rankfold.PeerLostError, match="rank 1 was killed by SIGKILL") as raised:
        rankfold.spawn(work, 3)
    assert raised.value.ranks == (1,)
    assert [is_alive(pid) for pid in capsys.readouterr().out.split()] == [False] * 3


def test_a_rank_that_exits_before_joining_is_named_and_releases_the_others():
    def work():
        if os.environ["RANK"] == "0":
            sys.exit(0)
        rankfold.init()

    with pytest.raises(rankfold.PeerLostError, match="rank 0 exited with status 0 before"):
        rankfold.spawn(work, 2, keep_going=True)


def test_keep_going_lets_the_survivors_shrink():
    def work(comm):
        if comm.rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        with pytest.raises(rankfold.PeerLostError):
            comm.barrier()
        return comm.shrink().size

    first, lost, last = rankfold.spawn(work, 3, keep_going=True)
    assert (first, last) == (2, 2)
    assert isinstance(lost, rankfold.PeerLostError)
    assert lost.ranks == (1,)


def test_what_cannot_be_pickled_is_still_reported():
    class PickyError(Exception):
        def __init__(self, first, second):
            super().__init__(first + second)

    class Unreadable:
        def __reduce__(self):
            return int, ("no number",)

    def work(comm):
        if comm.rank == 0:
            raise PickyError("pic", "ky")
        return [threading.Lock(), Unreadable(), "fine"][comm.rank - 1]

    picky, lock, unreadable, fine = rankfold.spawn(work, 4, keep_going=True)
    assert (picky.ranks, "PickyError: picky" in str(picky)) == ((0,), True)
    assert "cannot pickle" in str(lock)
    assert "cannot read the result of rank 2" in str(unreadable)
    assert fine == "fine"


def test_the_timeout_names_the_ranks_that_still_run():
    with pytest.raises(rankfold.TimeoutError, match=r"ranks 0, 1 did not finish within 0\.3 s"):
        rankfold.spawn(lambda: time.sleep(FOREVER), 2, timeout=0.3)


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGINT", "SIGKILL"])
def test_the_ranks_and_their_children_end_with_the_parent(how):
    program = f"""if True:
        import os, signal, subprocess, time, rankfold
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def work():
            print(os.getpid(), subprocess.Popen(["sleep", "{FOREVER}"]).pid)
            time.sleep({FOREVER})
        rankfold.spawn(work, 2)
    """
    with start_python("-c", program, start_new_session=True) as parent:
        pids = (parent.stdout.readline() + parent.stdout.readline()).split()
        if how == "Ctrl-C":
            os.killpg(parent.pid, signal.SIGINT)
        else:
            parent.send_signal(getattr(signal, how))
        _, errors = parent.communicate()
    assert len(pids) == 4
    assert errors.endswith("KeyboardInterrupt\n") or how == "SIGKILL"
    while how == "SIGKILL" and any(map(is_alive, pids)):
        time.sleep(0.01)
    assert not any(map(is_alive, pids))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: rankfold.spawn(print, 0), ValueError, "n is 0"),
        (lambda: rankfold.spawn(print, 1.5), TypeError, "integer"),
        (lambda: rankfold.spawn(None, 1), TypeError, "callable"),
        (lambda: rankfold.spawn(print, 1, "word"), TypeError, "tuple or a list"),
        (lambda: rankfold.spawn(print, 1, timeout=0), ValueError, "timeout is 0"),
        (lambda: rankfold.spawn(lambda a, b: 0, 1), TypeError, r"takes \(a, b\)"),
        (lambda: rankfold.spawn(print, 1, [threading.Lock()]), TypeError, "cannot pickle"),
    ],
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
