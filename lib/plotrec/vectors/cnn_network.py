"""The text CNN of ConvMF (Kim et al. 2016), in PyTorch. Import this module only where it is used.

theta = tanh(output(dropout(tanh(hidden(each filter's highest ReLU response to a window of words)))))
"""

from collections.abc import Generator, Iterator

import numpy as np
import torch
from torch.nn import functional

from plotrec.arrays import Arrays
from plotrec.spark.rounds import Shard
from plotrec.text.vocabulary import Documents

_TEXTS_AT_ONCE = 128
_MEMORY, _SMALLEST_DIVISOR = 0.9, 1e-7  # RMSprop's, as Keras has them


class Network:
    """Made from a copy of `cnn.initial_weights`. Every text that it is given must have a word."""

    def __init__(self, weights: Arrays) -> None:
        torch.set_num_threads(1)  # a task has one core
        self.weights = {name: torch.tensor(weights[name], requires_grad=True) for name in sorted(weights)}
        self._windows = [name.removeprefix("filters") for name in self.weights if name.startswith("filters")]

    def _pooled(self, texts: Documents, rows: np.ndarray) -> torch.Tensor:
        """A window starts at each word, and reads zeros beyond the end of its text."""
        starts, lengths = texts.offsets[rows], np.diff(texts.offsets)[rows]
        longest, widest = int(lengths.max()), max(map(int, self._windows))
        is_word = np.arange(longest + widest - 1) < lengths[:, None]
        numbers = np.zeros(is_word.shape, np.int64)
        terms, numbers[is_word] = np.unique(
            texts.words[(starts[:, None] + np.arange(is_word.shape[1]))[is_word]], return_inverse=True
        )
        numbers[~is_word] = len(terms)
        vectors = functional.pad(self.weights["embeddings"][torch.tensor(terms, dtype=torch.int64)], (0, 0, 0, 1))
        is_past_end, pooled = torch.from_numpy(~is_word[:, :longest, None]), []
        for window in self._windows:
            size, bias = int(window), self.weights[f"bias{window}"]
            # Words repeat, so each distinct one is multiplied once, and a window adds up its words' responses.
            responses = (vectors @ self.weights[f"filters{window}"]).view(-1, len(bias))
            windows = torch.from_numpy(numbers).unfold(1, size, 1)[:, :longest] * size + torch.arange(size)
            with torch.no_grad():  # only the best window of each filter has a gradient
                sums = functional.embedding_bag(windows.reshape(-1, size), responses, mode="sum")
                best = sums.view(len(rows), longest, -1).masked_fill_(is_past_end, -torch.inf).max(dim=1).indices
            winners = windows[torch.arange(len(rows))[:, None], best].transpose(1, 2).reshape(-1, len(bias))
            pooled.append(torch.relu(responses.gather(0, winners).view(len(rows), size, -1).sum(dim=1) + bias))
        return torch.cat(pooled, dim=1)

    def forward(self, texts: Documents, rows: np.ndarray, dropout: np.ndarray | None = None) -> torch.Tensor:
        """`dropout` multiplies the hidden layer."""
        hidden = torch.tanh(self._pooled(texts, rows) @ self.weights["hidden"] + self.weights["hidden_bias"])
        hidden = hidden if dropout is None else hidden * torch.from_numpy(dropout)
        return torch.tanh(hidden @ self.weights["output"] + self.weights["output_bias"])

    def theta(self, texts: Documents, rows: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            parts = [self.forward(texts, batch).numpy() for batch in _batches(rows, _TEXTS_AT_ONCE)]
        return np.vstack([np.zeros((0, len(self.weights["output_bias"])), np.float32), *parts])


def _batches(rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


class Trainer:
    """RMSprop on the mean of |theta - target|**2 / 2.

    Shards divide each batch and add up their gradients, so all hold the same network, however many they are.
    """

    def __init__(self, network: Network, batch: int, rate: float, dropout: float, decay: float, seed: int) -> None:
        self._network, self._batch, self._dropout, self._random = network, batch, dropout, np.random.default_rng(seed)
        # RMSprop would turn even a faint decay into whole steps for the words that a batch lacks.
        groups = [
            {"params": [weight], "weight_decay": 0 if name == "embeddings" else decay}
            for name, weight in network.weights.items()
        ]
        self._optimiser = torch.optim.RMSprop(groups, rate, _MEMORY, _SMALLEST_DIVISOR)

    def epoch(
        self, shard: Shard, texts: Documents, rows: np.ndarray, targets: np.ndarray
    ) -> Generator[np.ndarray, np.ndarray, None]:
        weights, width = list(self._network.weights.values()), len(self._network.weights["hidden_bias"])
        sizes = [weight.numel() for weight in weights]
        for batch in _batches(self._random.permutation(len(rows)), self._batch):
            dropout = (self._random.random((len(batch), width)) >= self._dropout) / np.float32(1 - self._dropout)
            own, gradient = shard.share_of(len(batch)), torch.zeros(sum(sizes))
            if len(batch[own]):
                errors = self._network.forward(texts, rows[batch[own]], dropout[own]) - torch.tensor(
                    targets[batch[own]]
                )
                parts = torch.autograd.grad(errors.square().sum() / (2 * len(batch)), weights)
                gradient = torch.cat([part.ravel() for part in parts])
            total = torch.tensor((yield gradient.numpy()))
            for weight, part in zip(weights, total.split(sizes), strict=True):
                weight.grad = part.view_as(weight)
            self._optimiser.step()
