"""The tests that need PyTorch or JAX. Their ranks are forks of this process: see ranks.py."""

import os

import torch

import rankfold.torch  # noqa: F401

os.environ["GLOO_SOCKET_IFNAME"] = "lo"

# OpenMP's threads do not survive a fork, so none may start.
torch.set_num_threads(1)
