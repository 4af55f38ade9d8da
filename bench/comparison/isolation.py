"""Keeps the peers off the network: their launchers listen on every interface that they find."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

_MARKER = "BENCH_IN_NETWORK_NAMESPACE"
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def enter_network_namespace() -> bool:
    """Starts this program again with only a loopback interface. False if that is not permitted."""
    if os.environ.pop(_MARKER, None):
        with socket.socket() as control:
            fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        return True
    unshare = shutil.which("unshare")
    if unshare is None:
        return False
    for flags in (["--net"], ["--net", "--map-root-user"]):
        probe = subprocess.run(
            [unshare, *flags, "true"], capture_output=True, check=False, timeout=30
        )
        if probe.returncode == 0:
            os.execve(
                unshare, [unshare, *flags, sys.executable, *sys.argv], {**os.environ, _MARKER: "1"}
            )
    return False
