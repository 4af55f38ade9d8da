"""The traffic of one dispatch. A pair is a token and one of the experts that it chose."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

import rankfold


def take(rows: torch.Tensor, indices: Any) -> torch.Tensor:
    return rankfold.gather(rows, indices, threads=torch.get_num_threads())


class Exchange:
    """A token's rank lists its pairs by expert, then token. An expert's rank lists them by expert,
    then source rank, then token. Neither order depends on which rank has which expert.
    """

    def __init__(self, comm: rankfold.Communicator, choices: Any, bounds: Sequence[int]) -> None:
        """`choices` is [tokens, k]. Rank r has the experts from bounds[r] to bounds[r + 1]."""
        self.comm = comm
        self.token_count, k = choices.shape
        self.experts = range(bounds[comm.rank], bounds[comm.rank + 1])
        experts_of_rank = np.diff(bounds)

        flat = choices.reshape(-1)
        slots = np.flatnonzero(flat >= 0)
        # NumPy sorts narrow integers by radix.
        chosen = flat[slots].astype(np.min_scalar_type(bounds[-1]))
        self.slots = slots[np.argsort(chosen, kind="stable")]  # Of each pair, in `choices`.
        self.tokens = self.slots // max(k, 1)
        pairs_of_expert = np.bincount(chosen.astype(np.int64), minlength=bounds[-1])
        pairs_sent = np.diff(np.concatenate([[0], np.cumsum(pairs_of_expert)])[list(bounds)])

        # A rank's packet has each token once, however many of its experts want it.
        owners = np.repeat(np.arange(comm.size), pairs_sent)
        is_needed = np.zeros((comm.size, self.token_count), np.bool_)
        is_needed[owners, self.tokens] = True
        self._packed_tokens = np.nonzero(is_needed)[1]
        rows_in_packet = np.cumsum(is_needed, axis=1)[owners, self.tokens] - 1
        tokens_sent = is_needed.sum(axis=1)

        # To each rank, the length of its packet and the number of pairs for each of its experts.
        heard = comm.all_to_all(
            np.insert(pairs_of_expert, bounds[:-1], tokens_sent),
            send_counts=(experts_of_rank + 1).tolist(),
            recv_counts=[len(self.experts) + 1] * comm.size,
        ).reshape(comm.size, -1)
        tokens_received, pairs = heard[:, 0], heard[:, 1:]
        self.counts: list[int] = pairs.sum(axis=0).tolist()
        self._token_counts = tokens_sent.tolist(), tokens_received.tolist()
        self._pair_counts = pairs_sent.tolist(), pairs.sum(axis=1).tolist()

        self._arrival_of_grouped = _transposition(pairs)
        self._grouped_of_arrival = _transposition(pairs.T)
        rows = self._swap(rows_in_packet, *self._pair_counts)
        rows += np.repeat(np.cumsum(tokens_received) - tokens_received, self._pair_counts[1])
        self._row_of_grouped = rows[self._arrival_of_grouped]

    def send_tokens(self, tokens: torch.Tensor) -> torch.Tensor:
        """From a row for each token, to one for each pair at its expert."""
        received = self._swap(take(tokens, self._packed_tokens), *self._token_counts)
        return take(received, self._row_of_grouped)

    def send_pairs(self, rows: torch.Tensor) -> torch.Tensor:
        """From a row for each pair at its token, to the same at its expert."""
        return take(self._swap(rows, *self._pair_counts), self._arrival_of_grouped)

    def return_pairs(self, rows: torch.Tensor) -> torch.Tensor:
        """The reverse of send_pairs. Sums made at the experts' ranks would show the split."""
        if len(self.experts) > 1:
            rows = take(rows, self._grouped_of_arrival)
        returned: torch.Tensor = self._swap(rows, *reversed(self._pair_counts))
        return returned

    def sum_pairs(self, rows: torch.Tensor) -> torch.Tensor:
        """Adds up each token's pairs in the order of their experts."""
        total = rows.new_zeros(self.token_count, rows.shape[1])
        return rankfold.scatter_rows(
            total, self.tokens, rows, "add", threads=torch.get_num_threads()
        )

    def _swap(self, rows: Any, sent: list[int], received: list[int]) -> Any:
        return self.comm.all_to_all(rows, send_counts=sent, recv_counts=received)


def _transposition(lengths: Any) -> Any:
    """Runs of these lengths lie row by row. Gives their elements' places, column by column."""
    starts = (np.cumsum(lengths).reshape(lengths.shape) - lengths).T.reshape(-1)
    runs = lengths.T.reshape(-1)
    return np.arange(runs.sum()) + np.repeat(starts - (np.cumsum(runs) - runs), runs)
