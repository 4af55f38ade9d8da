"""Keeps torch.compile out of the backend.

Under a compiled function, Dynamo takes up every Python frame that starts, even one that C++ calls,
as DDP's reducer does. It cannot trace the backend, and on torch 2.13 the attempt is an error.
"""

import inspect

import torch


def hide_from_dynamo(*classes: type) -> None:
    """Unlike torch.compiler.disable, this costs a call nothing, and does not load Dynamo."""
    frames = torch._C._dynamo.eval_frame
    if not hasattr(frames, "set_code_exec_strategy"):
        return
    with_callees = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    for base in {base for each in classes for base in each.__mro__}:
        if base.__module__.startswith("rankfold."):
            for member in vars(base).values():
                function = member.fget if isinstance(member, property) else member
                if inspect.isfunction(function):
                    frames.set_code_exec_strategy(function.__code__, with_callees)
