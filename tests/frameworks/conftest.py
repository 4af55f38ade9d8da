"""The tests that need PyTorch or JAX. Their ranks are forks of this process: see ranks.py."""

import os

import torch

# torch loads these at their first use, which would take seconds in every rank of every test.
import torch._dynamo
import torch.distributed.fsdp
import torch.distributed.tensor

import rankfold.torch  # noqa: F401

os.environ["GLOO_SOCKET_IFNAME"] = "lo"

# OpenMP's threads do not survive a fork, so none may start.
torch.set_num_threads(1)
