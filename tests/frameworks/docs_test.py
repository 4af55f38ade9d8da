"""The snippets of the README and docs/ that need PyTorch."""

import os
import subprocess
import sys

import torch
import torch.distributed as dist
from manual import BLOCKS, run, snippet
from ranks import on_ranks, run_ranks
from torch import nn

import rankfold.torch

ALONE = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}


def test_the_readme():
    def body(_):
        os.environ.update(ALONE)
        run(snippet("README.md", "rankfold.spawn"))
        return dist.get_backend()

    assert run_ranks(body, 1, backend=None) == ["rankfold"]


@on_ranks(1, backend=None)
def test_choosing_the_backend(rank):
    os.environ.update(ALONE)
    run(snippet("torch.md", "init_process_group"))
    assert dist.get_backend() == "rankfold"


def test_torchrun_starts_a_program_that_is_not_python(tmp_path):
    (block,) = (block for block in BLOCKS if "torchrun --no-python" in block.text)
    program = tmp_path / "train"
    program.write_text(f"#!{sys.executable}\nimport rankfold\nprint(rankfold.init().size)")
    program.chmod(0o700)
    loopback = {"PET_RDZV_BACKEND": "c10d", "PET_RDZV_ENDPOINT": "127.0.0.1:0"}
    variables = {**os.environ, **loopback, "PET_LOCAL_ADDR": "127.0.0.1"}
    command = ["timeout", "100", *block.text.split()]
    assert subprocess.check_output(command, cwd=tmp_path, env=variables).count(b"4") == 4


def test_recovery():
    def body(rank):
        dist.barrier()
        if rank == 2:
            os._exit(0)
        run(
            snippet("torch.md", "shrink_group"),
            dist=dist,
            rankfold=rankfold,
            gradient=torch.ones(1),
        )
        return dist.get_world_size()

    assert run_ranks(body, 3, dying=[2]) == [2, 2, None]


@on_ranks()
def test_a_sharded_embedding(rank):
    # As many rows as on the page would take gigabytes.
    code = snippet("torch_layers.md", "ShardedEmbedding").replace("10_000_000", "1000")
    names = {"nn": nn, "DistributedDataParallel": nn.parallel.DistributedDataParallel}
    names |= {"head": nn.Linear(64, 1), "ids": torch.tensor([[1, 999]])}
    assert run(code, rankfold=rankfold, **names)["rows"].shape == (1, 2, 64)


@on_ranks()
def test_experts(rank):
    tokens, router = torch.randn(5, 3), nn.Linear(3, 16)
    names = {"tokens": tokens, "router": router, "local_experts": [nn.Identity()] * 8}
    names = run(
        snippet("torch_layers.md", "dispatch_tokens"), torch=torch, rankfold=rankfold, **names
    )
    torch.testing.assert_close(names["result"], tokens * names["weights"].sum(1, keepdim=True))
