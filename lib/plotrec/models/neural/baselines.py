"""Generalised matrix factorisation and the multi-layer perceptron (He et al. 2017)."""

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays
from plotrec.models.neural.model import Neural, layers


class Gmf(Neural):
    """w . (p * q) + b"""

    rank: int = Field(8, ge=1, le=1024)
    """The width of a user's and an item's embedding."""
    weight_decay: float = Field(0.1, ge=0)
    """Adam's, decoupled from the gradient."""

    def first_weights(self, rng: np.random.Generator, topics: int) -> Arrays:
        return layers(rng, self.rank)


class Mlp(Neural):
    """p and q side by side, through layers that halve in width."""

    learning_rate: float = Field(0.005, gt=0)
    """Adam's."""

    def first_weights(self, rng: np.random.Generator, topics: int) -> Arrays:
        users, items = rng.normal(0, self.rank**-0.5, (2, self.rank, self.rank))
        joint = {"from_users": users, "from_items": items, "joint_bias": np.zeros(self.rank)}
        return joint | layers(rng, *(max(1, self.rank >> depth) for depth in range(3)))
