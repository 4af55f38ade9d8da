"""Trains a classifier whose embedding table is split across ranks, with DDP for the rest.

torchrun --standalone --nproc-per-node 4 examples/sharded_embedding.py
"""

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import rankfold.torch

ITEMS = 1_000_000
WIDTH = 16
BATCH = 256
STEPS = 100


def make_batch(random: torch.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """Items, of which the low ones are popular, and whether each is odd."""
    items = (ITEMS ** torch.rand(BATCH, generator=random) ** 3).long() - 1
    return items, items % 2


def main() -> None:
    dist.init_process_group("rankfold")
    torch.manual_seed(0)
    # Backward updates the rows that were used, so the table needs no gradient and no optimizer.
    table = rankfold.torch.ShardedEmbedding(
        ITEMS, WIDTH, sharding="cyclic", average=True, fused_lr=20.0
    )
    table.weight.data.mul_(0.02)
    head = nn.Linear(WIDTH, 2)
    model = DistributedDataParallel(rankfold.torch.exclude_from_ddp(nn.Sequential(table, head)))
    optimizer = torch.optim.SGD(head.parameters(), lr=0.1)

    random = torch.Generator().manual_seed(dist.get_rank())
    for step in range(STEPS + 1):
        items, labels = make_batch(random)
        loss = nn.functional.cross_entropy(model(items), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 25 == 0:
            mean_loss = loss.detach()
            dist.all_reduce(mean_loss, dist.ReduceOp.AVG)
            if dist.get_rank() == 0:
                print(f"step {step}: loss {mean_loss:.3f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
