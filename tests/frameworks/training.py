"""Trains the benchmark's transformer, in a smaller shape."""

import functools

import torch
import torch._dynamo  # Optimizers load it, which would take seconds in every rank.
import torch.distributed as dist
from ranks import run_ranks

from torch_comparison.transformer import Shape, make_batch, make_model

SHAPE = Shape(vocabulary=19, context=8, width=32, head_width=8, layers=2)
SEQUENCES = 12
STEPS = 6


def new_model():
    return make_model(SHAPE)


def new_optimizer(model):
    return torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.5)


def batch(step, group=None):
    """This rank's share of the step's batch, which is the same for any number of ranks."""
    whole = make_batch(SHAPE, SEQUENCES, seed=step)
    return whole.chunk(dist.get_world_size(group))[dist.get_rank(group)]


def train(model, batches=None, optimizer=None, after_backward=None):
    """Gives this rank's loss at each step."""
    optimizer = optimizer or new_optimizer(model)
    losses = []
    for tokens in map(batch, range(STEPS)) if batches is None else batches:
        optimizer.zero_grad()
        loss = model(tokens)
        loss.backward()
        if after_backward:
            after_backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def whole_batches():
    return [make_batch(SHAPE, SEQUENCES, seed=step) for step in range(STEPS)]


@functools.cache
def losses_of_one_process():
    """Autograd must not have run in a process that forks, so this runs in a child too."""
    (losses,) = run_ranks(lambda _: train(new_model(), whole_batches()), 1, backend=None)
    assert losses[-1] < 0.6 * losses[0]
    return losses


def assert_learns_as_one_process(losses_by_rank, tolerance=1e-5, first_step=0):
    mean = torch.tensor(losses_by_rank).mean(dim=0)
    expected = torch.tensor(losses_of_one_process()[first_step:])
    torch.testing.assert_close(mean, expected, rtol=tolerance, atol=0)


def weights(model):
    """As bytes, which are equal only if all bits are."""
    return b"".join(parameter.detach().numpy().tobytes() for parameter in model.parameters())


def on_both_backends(body, size):
    """Gives the ranks' results under rankfold, having checked that Gloo's are within rounding."""
    ours, gloos = (run_ranks(body, size, backend=backend) for backend in ["rankfold", "gloo"])
    torch.testing.assert_close(ours, gloos, rtol=1e-5, atol=1e-6)
    return ours
