"""The torch.distributed backend "rankfold". Importing this module registers it."""

from rankfold.torch._registry import communicator, register

__all__ = ["communicator"]

register()
