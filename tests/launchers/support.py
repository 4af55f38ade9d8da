"""Jobs that cannot outlast their test, and hosts made of namespaces."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

COMMAND = os.environ["TEST_COMMAND"]
WORKER = [
    sys.executable,
    "-IS",
    str(Path(__file__).with_name("worker.py")),
    os.environ["TEST_LIBRARY"],
]
PATIENCE = 60
SKIPPED = 77


def results(size: int, hosts: int) -> list[str]:
    """What the workers of a sound job print."""
    total = size * (size + 1) // 2
    return [f"rank {rank} of {size} on {hosts} hosts: sum {total}" for rank in range(size)]


@dataclass
class Host:
    name: str
    address: str
    pid: int

    @property
    def enter(self) -> list[str]:
        return ["nsenter", f"--target={self.pid}", "--net", "--uts", "--mount"]

    def shell(self, script: str) -> None:
        subprocess.run([*self.enter, "sh", "-ec", script], check=True, timeout=PATIENCE)


class JobTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        # Nothing is inherited: the tests themselves may be running under a launcher.
        self.variables = {
            "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin",
            "HOME": folder.name,
            "TMPDIR": folder.name,
            "RANKFOLD_TIMEOUT": str(PATIENCE // 2),
        }

    def start(self, *words: object, **variables: object) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [str(word) for word in words],
            env=self.variables | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.addCleanup(end, process)
        return process

    def output_of(self, *processes: subprocess.Popen[str]) -> str:
        ends = [process.communicate(timeout=PATIENCE) for process in processes]
        self.assertEqual([process.returncode for process in processes], [0] * len(ends), ends)
        return "".join(output for output, _ in ends)

    def expect_lines(self, lines: Iterable[str], *processes: subprocess.Popen[str]) -> None:
        self.assertEqual(sorted(self.output_of(*processes).splitlines()), sorted(lines))

    def expect_failure(self, pattern: str, *processes: subprocess.Popen[str]) -> None:
        for process in processes:
            errors = process.communicate(timeout=PATIENCE)[1]
            self.assertRegex(errors, pattern)
            self.assertNotEqual(process.returncode, 0)

    def await_condition(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.005)

    def await_meeting(self, process: subprocess.Popen[str]) -> None:
        """Until it has begun to call its rendezvous, for which it starts the network's thread."""

        def has_thread() -> bool:
            with contextlib.suppress(OSError):
                names = Path(f"/proc/{process.pid}/task").glob("*/comm")
                return any(name.read_text() == "rankfold-net\n" for name in names)
            return False

        self.await_condition(has_thread)

    def reserve_port(self) -> socket.socket:
        """On loopback. Until this socket listens, only a program that is told the port can."""
        holder = socket.socket()
        self.addCleanup(holder.close)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((f"{private_loopback()}.1", 0))
        return holder

    def make_key_file(self) -> Path:
        path = self.folder / ".config/rankfold/key"
        path.parent.mkdir(parents=True)
        path.write_bytes(b"from the file\r\n")
        path.chmod(0o600)
        return path

    def require(self, program: str) -> str:
        path = shutil.which(program, path=self.variables["PATH"])
        if path is None:
            self.skipTest(f"{program} is not on PATH")
        return path

    def make_hosts(self) -> tuple[Host, Host]:
        """Two that reach only each other. As on Debian, each one's own name leads to loopback."""
        ip = self.require("ip")
        self.require("nsenter")
        hosts = []
        for number, name in enumerate(("alpha", "beta"), 1):
            names = self.folder / f"hosts.{name}"
            others = "10.9.0.2 beta" if number == 1 else "10.9.0.1 alpha"
            names.write_text(f"127.0.0.1 localhost\n127.0.1.1 {name}\n{others}\n")
            mounts = f"mount --bind {names} /etc/hosts; mount -t sysfs sysfs /sys"
            script = f"{mounts}; hostname {name}; echo; exec cat"
            holder = self.start(self.require("unshare"), "-num", "sh", "-ec", script)
            if not holder.stdout.readline():
                self.skipTest(f"no privilege to make namespaces: {holder.stderr.read().strip()}")
            hosts.append(Host(name, f"10.9.0.{number}", holder.pid))
        alpha, beta = hosts
        # With equal indexes the kernel would take up to a second to report the carrier.
        peer = f"peer name eth0 index 12 netns {beta.pid}"
        alpha.shell(f"{ip} link add eth0 index 11 type veth {peer}")
        for host in hosts:
            host.shell(
                f"{ip} link set lo up; {ip} address add {host.address}/24 dev eth0;"
                f"{ip} link set eth0 up"
            )
        states = [Path(f"/proc/{host.pid}/root/sys/class/net/eth0/operstate") for host in hosts]
        self.await_condition(lambda: all(state.read_text() == "up\n" for state in states))
        return alpha, beta

    def make_ssh(self, host: Host) -> Path:
        """A stand-in for ssh that leads to that host."""
        path = self.folder / "agent"
        fresh = f"env -i PATH={self.variables['PATH']} HOME={self.folder} TMPDIR={self.folder}"
        path.write_text(
            f'#!/bin/sh\nwhile [ "$1" != {host.name} ]; do shift; done\nshift\n'
            f'exec {" ".join(host.enter)} {fresh} sh -c "$*"\n'
        )
        path.chmod(0o700)
        return path


def private_loopback() -> str:
    """Three quarters of an address at which no other test listens."""
    return f"127.{random.randint(2, 254)}.{random.randint(0, 255)}"


def address_of(holder: socket.socket) -> str:
    return "{}:{}".format(*holder.getsockname())


def end(process: subprocess.Popen[str]) -> None:
    # Launchers end their ranks if they are given the chance.
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
    for stream in (process.stdin, process.stdout, process.stderr):
        stream.close()


def main() -> None:
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(SKIPPED if len(result.skipped) == result.testsRun else 0)
