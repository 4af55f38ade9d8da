"""Trains a classifier with DistributedDataParallel. Only the backend's name is rankfold's.

torchrun --standalone --nproc-per-node 4 ddp_training.py
"""

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

import rankfold.torch  # noqa: F401  From torch 2.14 on, torch finds the backend without this.

STEPS = 200


def make_batch(size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Points, and which of their coordinates is the largest."""
    points = torch.randn(size, 8)
    return points, points.argmax(dim=1)


def main() -> None:
    dist.init_process_group("rankfold")
    torch.manual_seed(dist.get_rank())  # Each rank draws its own data. DDP copies rank 0's weights.
    model = DistributedDataParallel(nn.Sequential(nn.Linear(8, 64), nn.ReLU(), nn.Linear(64, 8)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.9)

    for _ in range(STEPS):
        points, labels = make_batch(64)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(points), labels).backward()
        optimizer.step()

    points, labels = make_batch(1000)
    with torch.no_grad():
        accuracy = (model(points).argmax(dim=1) == labels).float().mean()
    dist.all_reduce(accuracy, dist.ReduceOp.AVG)
    if dist.get_rank() == 0:
        print(f"{dist.get_world_size()} ranks: accuracy {accuracy:.3f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
