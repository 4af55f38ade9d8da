import pytest
from ranks import start_peer

import rankfold


@pytest.fixture
def alone():
    with rankfold.Communicator.from_id(rankfold.unique_id(), 0, 1) as comm:
        yield comm


@pytest.fixture
def peer():
    """start_peer, with a clean-up."""
    started = []

    def start(code):
        started.append(start_peer(code))
        return started[-1]

    yield start
    for process, comm in started:
        comm.close()
        with process:
            process.kill()
