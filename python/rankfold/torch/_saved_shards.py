"""Shards in a state_dict. A key says which rows it holds: `weight[250:500:1 of 1000]`.

Under one key for all, torch.distributed.checkpoint would take the shards for replicas and keep one.
"""

import re
from collections.abc import Mapping

import torch

_KEY = re.compile(r"weight(?:\[(\d+):(\d+):([1-9]\d*) of (\d+)\])?")


def key_of(rows: range, total: int) -> str:
    if len(rows) == total:
        return "weight"
    return f"weight[{rows.start}:{rows.stop}:{rows.step} of {total}]"


def is_key(name: str) -> bool:
    return _KEY.fullmatch(name) is not None


def assemble(saved: Mapping[str, torch.Tensor], own: range, total: int, width: int) -> torch.Tensor:
    """The rows `own`, from saved shards of any split. Raises ValueError unless each is in one."""
    held = {key: _rows_in(key, shard, total, width) for key, shard in saved.items()}
    if list(held.values()) == [own]:
        return next(iter(saved.values()))

    wanted = torch.arange(own.start, own.stop, own.step, device="cpu")
    result = next(iter(saved.values())).new_empty(len(own), width)
    found = torch.zeros(len(own), dtype=torch.bool, device="cpu")
    for key, rows in held.items():
        offsets = wanted - rows.start
        here = (offsets >= 0) & (wanted < rows.stop) & (offsets % rows.step == 0)
        if (twice := wanted[here & found]).numel():
            raise ValueError(f"row {int(twice[0])} is in {key}, and under another key too")
        result[here] = saved[key].detach()[offsets[here] // rows.step]
        found |= here
    if not found.all():
        raise ValueError(
            f"this rank needs {key_of(own, total)}, but row {int(wanted[~found][0])} is not in "
            f"{', '.join(saved)}: load this rank's own state, or those of all ranks merged"
        )
    return result


def _rows_in(key: str, shard: object, total: int, width: int) -> range:
    match = _KEY.fullmatch(key)
    assert match is not None
    start, stop, step, of = map(int, match.groups()) if match[1] else (0, total, 1, total)
    if of != total:
        raise ValueError(f"{key} is part of a table of {of} rows, but this one has {total}")
    rows = range(start, stop, step)
    shape = list(shard.shape) if isinstance(shard, torch.Tensor) else None
    if shape != [len(rows), width]:
        raise ValueError(f"{key} should have the shape {[len(rows), width]}, but has {shape}")
    return rows
