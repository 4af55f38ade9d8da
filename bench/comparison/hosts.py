"""Two hosts on one machine: this process's network namespace and another, with a veth pair."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

ADDRESSES = ("10.0.0.1", "10.0.0.2")
SUBNET = "10.0.0.0/24"
AGENT = Path(__file__).with_name("on_second_host.sh")
RUN_ON_BOTH = Path(__file__).with_name("run_on_both_hosts.sh")


@contextlib.contextmanager
def second_host() -> Iterator[None]:
    """Lets the two scripts above reach it. The caller must be in a namespace of its own."""
    # MPI tells hosts apart by name. The shell holds the namespaces until its input ends.
    holder = ["unshare", "--net", "--uts", "sh", "-c", "hostname bench-second && echo && read -r _"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        if not (shell.stdout and shell.stdout.readline()):
            raise OSError("cannot make the namespaces of a second host")
        _ip([], f"link add bench0 type veth peer name bench1 netns {shell.pid}")
        for index, there in enumerate(([], ["nsenter", f"--target={shell.pid}", "--net"])):
            _ip(there, f"address add {ADDRESSES[index]}/24 dev bench{index}")
            _ip(there, f"link set bench{index} up")
            _ip(there, "link set lo up")
        os.environ["BENCH_SECOND_HOST"] = str(shell.pid)
        yield


def _ip(prefix: list[str], words: str) -> None:
    # An ordinary user's path lacks the folder.
    environment = {**os.environ, "PATH": f"{os.environ.get('PATH', '')}:/usr/sbin"}
    command = [*prefix, "ip", *words.split()]
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=False, timeout=30
    )
    if done.returncode != 0:
        raise OSError(f"ip {words}: {done.stderr.strip()}")
