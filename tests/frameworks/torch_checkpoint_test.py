"""Distributed checkpoints of FSDP2, resumed on another number of ranks."""

import pytest
import torch.distributed as dist
import torch.distributed.checkpoint as checkpoint
from ranks import run_ranks
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.device_mesh import init_device_mesh
from training import (
    STEPS,
    assert_learns_as_one_process,
    batch,
    new_model,
    new_optimizer,
    train,
)

from torch_comparison.transformer import shard

SAVED_AFTER = 2


def start():
    model = shard(new_model(), mesh=init_device_mesh("cpu", (dist.get_world_size(),)))
    return model, new_optimizer(model)


def state_of(model, optimizer):
    return dict(zip(["model", "optimizer"], get_state_dict(model, optimizer), strict=True))


@pytest.mark.parametrize("in_background", [False, True])
def test_training_goes_on_from_a_checkpoint(tmp_path, in_background):
    def save(rank):
        model, optimizer = start()
        losses = train(model, map(batch, range(SAVED_AFTER)), optimizer)
        state = state_of(model, optimizer)
        if in_background:
            # Its thread makes collectives while training does, so it needs a group of its own.
            group = dist.new_group()
            saving = checkpoint.async_save(state, checkpoint_id=tmp_path, process_group=group)
        else:
            checkpoint.save(state, checkpoint_id=tmp_path)
        losses += train(model, map(batch, range(SAVED_AFTER, STEPS)), optimizer)
        if in_background:
            saving.result()
        return losses

    def resume(rank):
        model, optimizer = start()
        state = state_of(model, optimizer)
        checkpoint.load(state, checkpoint_id=tmp_path)
        set_state_dict(
            model, optimizer, model_state_dict=state["model"], optim_state_dict=state["optimizer"]
        )
        return train(model, map(batch, range(SAVED_AFTER, STEPS)), optimizer)

    assert_learns_as_one_process(run_ranks(save, 2))
    assert_learns_as_one_process(run_ranks(resume, 3), first_step=SAVED_AFTER)


def test_async_save_on_the_default_group(tmp_path):
    def body(rank):
        model, _ = start()
        state = model.state_dict()
        expected = {name: tensor.to_local().clone() for name, tensor in state.items()}
        saving = checkpoint.async_save(state, checkpoint_id=tmp_path)
        for tensor in state.values():
            tensor.to_local().zero_()
        saving.result()
        checkpoint.load(state, checkpoint_id=tmp_path)
        assert all(state[name].to_local().equal(tensor) for name, tensor in expected.items())

    run_ranks(body)
