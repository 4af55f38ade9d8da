"""Groups, from their creation to the end of the process."""

import gc
import os
import signal
import subprocess
import sys
import textwrap
from datetime import timedelta
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from ranks import Signals, init, needs_backend_class, on_ranks
from torch.distributed.device_mesh import init_device_mesh

import rankfold.torch

needs_current_torch = pytest.mark.skipif(
    torch.__version__ < (2, 16), reason="this torch binds and splits only groups of accelerators"
)


def members(group=None):
    """Their ranks at the start of the job, by a collective and by a ring of sends."""
    size, rank = dist.get_world_size(group), dist.get_rank(group)
    found = [None] * size
    dist.all_gather_object(found, int(os.environ["RANK"]), group)
    received = torch.empty(1, dtype=torch.int64)
    group = group or dist.group.WORLD
    send = group.send([torch.tensor([found[rank]])], (rank + 1) % size, 0)
    group.recv([received], (rank - 1) % size, 0).wait()
    send.wait()
    assert received.item() == found[rank - 1]
    return found


@on_ranks(4)
def test_new_groups_and_meshes(rank):
    assert dist.get_backend() == "rankfold"
    for ranks in ([1, 3], [0, 1, 2], [2]):
        group = dist.new_group(ranks)
        if rank in ranks:
            assert members(group) == ranks
            dist.destroy_process_group(group)
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("data", "tensor"))
    assert members(mesh.get_group("data")) == [rank % 2, rank % 2 + 2]
    assert members(mesh.get_group("tensor")) == [rank & 2, rank | 1]
    if rank != 1:
        assert members(dist.new_group([0, 2, 3], use_local_synchronization=True)) == [0, 2, 3]


@on_ranks(3, backend="gloo")
def test_the_communicator_of_a_group(rank):
    with pytest.raises(ValueError, match='made with "gloo"'):
        rankfold.torch.communicator()
    group = dist.new_group([0, 2], backend="rankfold")
    if rank == 1:
        with pytest.raises(ValueError, match="not a member"):
            rankfold.torch.communicator(group)
    else:
        comm = rankfold.torch.communicator(group)
        x = torch.ones(2)
        dist.all_reduce(x, group=group, async_op=True)
        assert comm.scan(x).tolist() == [2 * (comm.rank + 1)] * 2
    dist.destroy_process_group()
    assert rank == 1 or comm.closed
    with pytest.raises(ValueError, match="init_process_group"):
        rankfold.torch.communicator()


@on_ranks(2, backend="cpu:rankfold,cuda:gloo")
def test_beside_a_backend_for_another_device(rank):
    assert members() == members(dist.new_group()) == [0, 1]
    assert rankfold.torch.communicator().size == 2
    dist.monitored_barrier()
    if torch.__version__ >= (2, 14):
        assert dist.group.WORLD._get_backend(torch.device("cuda")).name() == "gloo"


@needs_current_torch
@on_ranks(4)
def test_split_group(rank):
    group = dist.split_group(split_ranks=[[0, 3], [1]], timeout=timedelta(seconds=15))
    if rank == 2:
        assert group in (None, dist.GroupMember.NON_GROUP_MEMBER)
    else:
        assert members(group) == ([1] if rank == 1 else [0, 3])
        assert group._get_backend(torch.device("cpu")).options._timeout.seconds == 15


@needs_current_torch
@on_ranks(3, backend=None)
def test_groups_that_are_bound_to_the_cpu_or_merged(rank):
    init(device_id=torch.device("cpu", 0))
    group = dist.new_group([0, 2])
    assert rank == 1 or members(group) == [0, 2]

    store = dist.PrefixStore("merged", dist.group.WORLD.get_group_store())
    merged = dist.group.WORLD.merge_remote_group(store, 3, timedelta(seconds=20), "merged")
    x = torch.tensor([merged.rank()])
    merged.allreduce([x]).wait()
    assert x.item() == 0 + 1 + 2


@on_ranks(2)
def test_an_aborted_group_is_freed(rank):
    def mappings():
        gc.collect()
        return Path("/proc/self/maps").read_text().count("memfd:")

    before = mappings()
    group = dist.new_group()
    assert mappings() > before
    dist.barrier()
    dist.distributed_c10d._abort_process_group(group)
    del group
    assert mappings() == before


@needs_backend_class
@on_ranks(4, dying=[1])
def test_shrink_group_after_a_loss_and_without_one(rank):
    signals = Signals()
    if rank == 1:
        signals.wait("0", "2", "3")
        os.kill(os.getpid(), signal.SIGKILL)
    signals.give(str(rank))
    with pytest.raises(dist.DistBackendError) as caught:
        dist.barrier()
    if rank != 2:
        with pytest.raises(dist.DistBackendError, match="rank 1"):
            dist.shrink_group([2])
    dist.shrink_group(list(caught.value.ranks), shrink_flags=dist.distributed_c10d.SHRINK_ABORT)
    assert members() == [0, 2, 3]
    if rank != 0:
        dist.shrink_group([0])
        assert members() == [2, 3]


@on_ranks(2, backend=None)
def test_destroy_lets_collectives_end_and_frees_everything(rank):
    def resources():
        gc.collect()
        process = Path("/proc/self")
        return len([*(process / "fd").iterdir()]), (process / "maps").read_text().count("memfd:")

    after = []
    for _ in range(3):
        init()  # The store still has the keys of the time before.
        dense, sparse = torch.ones(500_000), torch.ones(3).to_sparse()
        works = [dist.all_reduce(x, async_op=True) for x in (dense, sparse)]
        unmatched = [dist.irecv(torch.ones(1), 1 - rank, tag=1), dist.irecv(torch.ones(1))]
        dist.destroy_process_group()
        assert all(work.wait() for work in works)
        assert (dense == 2).all() and sparse.values().tolist() == [2, 2, 2]
        for work in unmatched:
            with pytest.raises(dist.DistBackendError):
                work.wait()
        after.append(resources())
    assert after[2] == after[1]


@on_ranks(2)
def test_destroy_warns_of_a_mismatch_that_no_call_has_reported(rank):
    dist.all_reduce(torch.ones(1 + rank), async_op=True)
    with pytest.warns(RuntimeWarning, match="count=2"):
        dist.destroy_process_group()


@needs_backend_class
@on_ranks(2, backend=None)
def test_under_the_debug_wrapper_of_torch(rank):
    dist.set_debug_level(dist.DebugLevel.DETAIL)
    init()
    assert members() == [0, 1]
    assert rankfold.torch.communicator().rank == rank


@pytest.mark.skipif(torch.__version__ < (2, 15), reason="this torch records only its own backends")
@on_ranks(2, backend=None)
def test_the_flight_recorder_runs_on_request(rank):
    def recorded():
        init()
        dist.all_reduce(torch.ones(2))
        dist.all_reduce(torch.ones(2), async_op=True).wait()
        trace = torch._C._distributed_c10d._dump_fr_trace_json(backend="rankfold")
        dist.destroy_process_group()
        return trace.count(b"rankfold:all_reduce")

    assert recorded() == 0
    os.environ["TORCH_FR_BUFFER_SIZE"] = "10"
    assert recorded() == 2


def test_ranks_of_mp_spawn_exit_cleanly_without_destroy(tmp_path):
    """With calls under way and a callback waiting, and found by entry point where torch can."""
    installed = tmp_path / "found-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: found\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(
        "[torch.distributed.backends]\nrankfold = rankfold.torch:register\n"
    )
    script = """
        import sys
        import torch
        import torch.distributed as dist

        if torch.__version__ < (2, 14):
            import rankfold.torch

        def main(rank, path):
            dist.init_process_group("rankfold", f"file://{path}", rank=rank, world_size=2)
            x = torch.ones(2)
            dist.all_reduce(x, async_op=True).get_future().wait()
            print(x.tolist(), flush=True)
            dist.irecv(torch.ones(2)).get_future()
            dist.barrier()
            if rank == 0:
                dist.all_reduce(x, async_op=True).get_future().then(lambda _: dist.barrier())
                dist.all_reduce(x.to_sparse(), async_op=True).get_future()

        if __name__ == "__main__":
            torch.multiprocessing.spawn(main, (sys.argv[1],), nprocs=2)
    """
    (tmp_path / "job.py").write_text(textwrap.dedent(script))
    command = [sys.executable, tmp_path / "job.py", tmp_path / "store"]
    job = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (job.returncode, job.stderr) == (0, "")
    assert job.stdout.count("[2.0, 2.0]") == 2
