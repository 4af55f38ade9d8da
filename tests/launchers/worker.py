"""A rank that takes the steps on its command line. Usage: worker.py LIBRANKFOLD STEP...

create        make a communicator, and print "rank R of N on H hosts: sum S" with S = 1 + ... + N
try[=SECONDS] the same, but print a failure and go on
tcp           print how many TCP sockets this process has opened
await=FILE    wait until it exists
touch=FILE    make it
skip=R        leave out the next step on rank R
only=R        leave it out on all other ranks
mpi=LIBRARY   MPI_Init
barrier       MPI_Barrier
finalize      MPI_Finalize
"""

import contextlib
import ctypes
import os
import struct
import sys
import time
from ctypes import byref, c_double, c_int32, c_size_t, c_void_p
from pathlib import Path

RF_F64 = 12
RF_SUM = 1
MPICH_COMM_WORLD = 0x44000000


def say(line: str) -> None:
    os.write(1, f"{line}\n".encode())


def create(library: ctypes.CDLL, timeout: float) -> str | None:
    """Returns the error, if there is one. The communicator stays open."""
    library.rf_last_error.restype = ctypes.c_char_p
    comm = c_void_p()
    options = struct.pack("Nd", 16, timeout)
    if library.rf_comm_create_from_env(options, byref(comm)) != 0:
        return library.rf_last_error().decode()
    rank, size = library.rf_comm_rank(comm), library.rf_comm_size(comm)
    total = c_double(rank + 1)
    info = (c_int32 * 16)()
    if (
        library.rf_all_reduce(comm, byref(total), byref(total), c_size_t(1), RF_F64, RF_SUM, None)
        or library.rf_comm_get_rank_info(comm, rank, info)
        or library.rf_comm_finalize(comm)
    ):
        return library.rf_last_error().decode()
    say(f"rank {rank} of {size} on {info[1]} hosts: sum {total.value:g}")
    return None


def count_tcp_sockets() -> int:
    own = set()
    for link in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            own.add(str(link.readlink()))
    tables = Path("/proc/self/net").glob("tcp*")
    rows = [row for table in tables for row in table.read_text().splitlines()]
    return sum(f"socket:[{row.split()[9]}]" in own for row in rows)


def world_of(mpi: ctypes.CDLL) -> object:
    return getattr(mpi, "ompi_mpi_comm_world", MPICH_COMM_WORLD)


def main() -> None:
    library = ctypes.CDLL(sys.argv[1])
    inherited = count_tcp_sockets() if "tcp" in sys.argv else 0
    steps = iter(sys.argv[2:])
    for step in steps:
        name, _, value = step.partition("=")
        if name in ("create", "try"):
            if error := create(library, float(value or 0)):
                if name == "create":
                    sys.exit(error)
                say(error)
        elif name == "tcp":
            say(f"{count_tcp_sockets() - inherited} TCP sockets")
        elif name in ("skip", "only"):
            ranks = map(os.getenv, ("RANKFOLD_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"))
            if (value in ranks) == (name == "skip"):
                next(steps)
        elif name == "await":
            while not Path(value).exists():
                time.sleep(0.005)
        elif name == "touch":
            Path(value).touch()
        elif name == "mpi":
            mpi = ctypes.CDLL(value, ctypes.RTLD_GLOBAL)
            assert mpi.MPI_Init(None, None) == 0
        elif name == "barrier":
            assert mpi.MPI_Barrier(world_of(mpi)) == 0
        else:
            assert name == "finalize" and mpi.MPI_Finalize() == 0


main()
