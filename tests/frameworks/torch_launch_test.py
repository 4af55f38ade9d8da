"""Jobs that start as users start them. torch_groups_test.py has mp.spawn."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
import torch.distributed.run
from ranks import needs_backend_class, run_ranks
from torch.nn.parallel import DistributedDataParallel
from training import assert_learns_as_one_process, new_model, train

EXAMPLES = Path(__file__).parents[2] / "examples"
TWO_RANKS = [
    "--nproc-per-node=2",
    "--rdzv-backend=c10d",
    "--rdzv-endpoint=127.0.0.1:0",
    "--local-addr=127.0.0.1",
]


def torchrun(*arguments):
    command = [sys.executable, "-m", "torch.distributed.run", *TWO_RANKS, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        try:
            output, _ = job.communicate(timeout=120)
        finally:
            job.terminate()  # Unlike SIGKILL, this ends the ranks too.
    assert job.returncode == 0
    return output


def test_the_ddp_example(capfd):
    """torchrun and its ranks are forks here, which saves importing torch."""
    arguments = [*TWO_RANKS, "--start-method=fork", "--run-path", f"{EXAMPLES}/ddp_training.py"]
    run_ranks(lambda _: torch.distributed.run.main(arguments), 1, backend=None)
    assert float(re.search(r"2 ranks: accuracy (.*)", capfd.readouterr().out)[1]) > 0.9


def test_torchrun_restarts_a_job_that_lost_a_rank(tmp_path):
    """The store outlives the first attempt, with all that it wrote there."""
    script = """
        import importlib.metadata, os, signal, sys
        import torch
        import torch.distributed as dist

        found = importlib.metadata.entry_points(group="torch.distributed.backends")
        if torch.__version__ < (2, 14) or "rankfold" not in found.names:
            import rankfold.torch

        attempt = int(os.environ["TORCHELASTIC_RESTART_COUNT"])
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Or torchrun could end rank 0 too soon.
        dist.init_process_group("rankfold")
        rank, group = dist.get_rank(), dist.new_group()
        dist.barrier()
        if (attempt, rank) == (0, 1):
            os.kill(os.getpid(), signal.SIGKILL)
        x = torch.tensor([rank + 1])
        try:
            dist.all_reduce(x, group=group)
        except dist.DistBackendError as error:
            os.write(1, f"attempt {attempt}: rank {rank} lost {list(error.ranks)}\\n".encode())
            sys.exit(1)
        os.write(1, f"attempt {attempt}: rank {rank} has {x.item()}\\n".encode())
        dist.destroy_process_group()
    """
    (tmp_path / "job.py").write_text(textwrap.dedent(script))
    assert sorted(torchrun("--max-restarts=1", tmp_path / "job.py").splitlines()) == [
        "attempt 0: rank 0 lost [1]",
        "attempt 1: rank 0 has 3",
        "attempt 1: rank 1 has 3",
    ]


@needs_backend_class
@pytest.mark.skipif(
    not torch.cuda.device_count(), reason="torch makes an NCCL group only with a GPU"
)
def test_beside_nccl():
    def body(rank):
        assert dist.group.WORLD._get_backend(torch.device("cuda")).name() == "nccl"
        return train(DistributedDataParallel(new_model()))

    assert_learns_as_one_process(run_ranks(body, backend="cpu:rankfold,cuda:nccl"))
