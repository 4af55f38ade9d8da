"""torch's sends and receives."""

import math

import torch

import rankfold
from rankfold.torch._calls import Calls
from rankfold.torch._pending import Pending
from rankfold.torch._work import Transfer


class Transfers(Calls):
    def send(self, tensors: list[torch.Tensor], dstRank: int, tag: int) -> Transfer:
        x = self._checked(tensors, dstRank)
        pending: Pending
        try:
            pending = self._group.side.send(x, dstRank, tag, timeout=math.inf, async_op=True)
        except rankfold.Error as error:
            pending = self._failed(error, async_op=True)
        return self._transfer(pending, tensors, "a send to", dstRank, tag)

    def recv(self, tensors: list[torch.Tensor], srcRank: int | None, tag: int) -> Transfer:
        out = self._checked(tensors, srcRank)
        try:
            pending, srcRank = self._group.receiver.receive(out, srcRank, tag)
        except rankfold.Error as error:
            pending = self._failed(error, async_op=True)
        return self._transfer(pending, tensors, "a receive from", srcRank, tag)

    def recv_anysource(self, tensors: list[torch.Tensor], tag: int) -> Transfer:
        return self.recv(tensors, None, tag)

    def _checked(self, tensors: list[torch.Tensor], peer: int | None) -> torch.Tensor:
        """rankfold checks all this too, but a receive that is held back reaches it only later."""
        group = self._group
        if len(tensors) != 1:
            raise group.bad_argument(f"a send or receive takes one tensor, not {len(tensors)}")
        tensor = tensors[0]
        if not (tensor.is_cpu or tensor.is_cuda) or tensor.layout is not torch.strided:
            raise group.bad_argument(
                "a send or receive takes a dense CPU or CUDA tensor, "
                f"not one on {tensor.device} with layout {tensor.layout}"
            )
        if peer is not None and not 0 <= peer < group.size:
            raise group.bad_argument(f"there is no rank {peer} in a group of {group.size}")
        return tensor

    def _transfer(
        self, pending: Pending, tensors: list[torch.Tensor], action: str, peer: int | None, tag: int
    ) -> Transfer:
        work = Transfer(self._group, pending, tensors, action, peer, tag)
        if self._batch is not None:
            self._batch.append(work)
        return work
