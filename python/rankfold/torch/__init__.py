"""The torch.distributed backend "rankfold". Importing this module registers it."""

from rankfold.torch._registry import communicator, register
from rankfold.torch.embedding import ShardedEmbedding, exclude_from_ddp
from rankfold.torch.moe import TokenRoute, combine_tokens, dispatch_tokens

__all__ = [
    "ShardedEmbedding",
    "TokenRoute",
    "combine_tokens",
    "communicator",
    "dispatch_tokens",
    "exclude_from_ddp",
]

register()
