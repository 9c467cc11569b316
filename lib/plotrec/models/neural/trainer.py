"""Adam on binary cross-entropy, in PyTorch. Import this module only where it is used.

Each shard holds its own users, and adds its gradient of all that is shared. So all hold the same network, however many.
"""

from collections.abc import Generator

import numpy as np
import torch
from torch.nn import functional

from plotrec.arrays import Arrays, slices
from plotrec.models.neural.network import logits, pooled

_EXAMPLES_AT_ONCE = 8192
_SIDES = ("user", "item")


def _gradient(tensor: torch.Tensor) -> torch.Tensor:
    assert tensor.grad is not None
    return tensor.grad


class Trainer:
    def __init__(self, users: np.ndarray, shared: Arrays, members: Arrays, rate: float, decay: float) -> None:
        """`shared` has `item_vectors`. A side that is in `members` pools its vectors with its `SIDE_topics`."""
        torch.set_num_threads(1)  # a task has one core
        given = {"user_vectors": users, **shared}
        self.weights = {name: torch.tensor(own, requires_grad=True) for name, own in given.items()}
        self._shared = [self.weights[name] for name in sorted(shared)]
        self._members = {side: torch.tensor(own) for side, own in members.items()}
        self._optimiser = torch.optim.AdamW(self.weights.values(), rate, weight_decay=decay, fused=True)

    def side(self, name: str) -> torch.Tensor:
        own = self.weights[f"{name}_vectors"]
        return pooled(own, self._members[name], self.weights[f"{name}_topics"]) if name in self._members else own

    def find_gradients(self, who: np.ndarray, what: np.ndarray, labels: np.ndarray) -> None:
        """Of the summed loss. Each side is pooled once, however many examples a row is in."""
        for weight in self.weights.values():
            weight.grad = torch.zeros_like(weight)
        sides = [self.side(name) for name in _SIDES]
        slopes = [torch.zeros_like(side) for side in sides]
        for part in slices(len(labels), _EXAMPLES_AT_ONCE):
            places = [torch.tensor(own[part], dtype=torch.int64) for own in (who, what)]
            rows = [side.detach().index_select(0, at).requires_grad_() for side, at in zip(sides, places, strict=True)]
            goals = torch.tensor(labels[part], dtype=rows[0].dtype)
            functional.binary_cross_entropy_with_logits(logits(self.weights, *rows), goals, reduction="sum").backward()
            for slope, at, own in zip(slopes, places, rows, strict=True):
                slope.index_add_(0, at, _gradient(own))
        torch.autograd.backward(sides, slopes)

    def step(self, who: np.ndarray, what: np.ndarray, labels: np.ndarray) -> Generator[np.ndarray, np.ndarray, None]:
        self.find_gradients(who, what, labels)
        total = torch.tensor((yield torch.cat([_gradient(weight).ravel() for weight in self._shared]).numpy()))
        for weight, part in zip(self._shared, total.split([own.numel() for own in self._shared]), strict=True):
            weight.grad = part.view_as(weight)
        self._optimiser.step()
