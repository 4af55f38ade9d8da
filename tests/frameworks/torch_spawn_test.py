"""torch.distributed inside rankfold.spawn."""

import torch
import torch.distributed as dist

import rankfold
import rankfold.torch


def test_init_process_group_needs_no_settings_and_a_tensor_comes_back():
    def work():
        dist.init_process_group("rankfold")
        total = torch.tensor([1.0 + dist.get_rank()])
        dist.all_reduce(total)
        dist.destroy_process_group()
        return total

    assert [total.tolist() for total in rankfold.spawn(work, 2, timeout=120)] == [[3.0], [3.0]]
