"""Where the ranks are, and so what must carry their data."""

from dataclasses import dataclass

from . import cells
from .cells import KIB, Cell


@dataclass(frozen=True)
class Traffic:
    """The bytes that the interfaces of rank 0's host carried, in and out, for each timed call."""

    loopback: float
    others: float


@dataclass(frozen=True)
class Layout:
    name: str
    description: str
    # The cells that are measured by default.
    collectives: tuple[str, ...]
    ranks: tuple[int, ...]
    # Speed-ups of all_reduce. Those in shared memory are in cells.py.
    mean_target: float | None = None
    worst_target: float | None = None

    def find_detour(self, cell: Cell, traffic: Traffic) -> str | None:
        """Says so if the data did not go the way that this layout is about."""
        share = max(cell.size // cell.ranks, 1)
        carried = {TCP: traffic.loopback, HOSTS: traffic.others}.get(self, share)
        if carried < share:
            return f"{cell.word} did not go over TCP"
        # A launcher's own talk could pass for small messages.
        if self == HOSTS and cell.size >= 64 * KIB and traffic.loopback >= share:
            return f"{cell.word} went over TCP within a host"
        return None


SHM = Layout("shm", "one host, shared memory", cells.COLLECTIVES, cells.RANKS)
TCP = Layout("tcp", "one host, TCP on loopback", ("all_reduce",), (2, 4), 1.15, 0.85)
HOSTS = Layout(
    "hosts", "two namespaces, TCP over veth, shared memory within each", ("all_reduce",), (4,), 1.2
)
LAYOUTS = {layout.name: layout for layout in (SHM, TCP, HOSTS)}
