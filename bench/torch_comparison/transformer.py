"""A small causal transformer, and a task that it learns in a few steps. The tests use it too."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.nn import functional


@dataclass(frozen=True)
class Shape:
    vocabulary: int
    context: int
    width: int
    head_width: int
    layers: int


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.head_width = shape.head_width
        self.attention_norm = nn.LayerNorm(width)
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.feed_norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normed = self.attention_norm(x)
        # Under tensor parallelism a rank has only some of the heads.
        query, key, value = (
            project(normed).unflatten(-1, (-1, self.head_width)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        heads = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.mix(heads.transpose(1, 2).flatten(2))
        return torch.add(x, self.down(functional.gelu(self.up(self.feed_norm(x)))))


class Transformer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.tokens = nn.Embedding(shape.vocabulary, shape.width)
        self.positions = nn.Parameter(0.1 * torch.randn(shape.context, shape.width))
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width)
        self.head = nn.Linear(shape.width, shape.vocabulary)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """The loss of predicting each token from those before it."""
        x = self.tokens(tokens[:, :-1]) + self.positions
        for block in self.blocks:
            x = block(x)
        logits = self.head(self.norm(x))
        return functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())


def make_model(shape: Shape) -> Transformer:
    """The same one on every rank."""
    torch.manual_seed(0)
    return Transformer(shape)


def make_batch(shape: Shape, sequences: int, seed: int) -> torch.Tensor:
    """Sequences that count in threes from random starts."""
    random = torch.Generator().manual_seed(seed)
    starts = torch.randint(shape.vocabulary, (sequences, 1), generator=random)
    return (starts + 3 * torch.arange(shape.context + 1)) % shape.vocabulary


def shard(model: Transformer, **options: Any) -> Transformer:
    """Applies FSDP2 to each block, and to the rest."""
    for module in [*model.blocks, model]:
        fully_shard(module, **options)
    return model
