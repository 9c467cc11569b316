"""ALS with biases: rating = mean + user bias + item bias + p . q, by ridge regression on standardised ratings."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from plotrec.models.factors import FactorModel
from plotrec.models.feedback import Feedback, Scale
from plotrec.models.model import Fitting
from plotrec.models.sweep import Entries, Side, alternate
from plotrec.spark.rounds import Shard

USER_BIAS, ITEM_BIAS, BIASES = 0, 1, 2
"""A vector's first two coordinates, and where its factors start."""
BIAS_UNIT = 2.0


def entries_of(feedback: Feedback) -> Entries:
    values = feedback.standardised()
    return Entries(feedback.offsets, feedback.items, np.ones_like(values), values)


def in_rating_units(items: np.ndarray, scale: Scale) -> np.ndarray:
    """Item vectors that predict ratings, from those that predict standardised ones."""
    vectors = items * np.float32(scale.deviation)
    vectors[:, ITEM_BIAS] += scale.mean / BIAS_UNIT
    return vectors


def _standardised(items: np.ndarray, scale: Scale) -> np.ndarray:
    vectors = items.copy()
    vectors[:, ITEM_BIAS] -= scale.mean / BIAS_UNIT
    return vectors / np.float32(scale.deviation)


class ExplicitAls(FactorModel):
    carries: ClassVar[tuple[str, ...]] = ("item_vectors",)

    rank: int = Field(30, ge=1, le=2048)
    """The number of factors, besides the biases."""
    iterations: int = Field(15, ge=1)
    """Sweeps over users and items."""
    regularisation: float = Field(8, gt=0)
    """The ridge on each user and item."""
    regularisation_per_rating: float = Field(0.035, ge=0)
    """What each of its ratings adds to a user's or item's ridge."""
    steps: int = Field(4, ge=1)
    """Conjugate-gradient steps in each half of a sweep."""

    def sides(self, feedback: Feedback, rank: int, item_ridge: float, seed: int) -> tuple[Side, Side]:
        """The users and the rated items, before the first sweep."""
        width, per_rating = BIASES + rank, self.regularisation_per_rating
        users = Side.zeros(self.regularisation + per_rating * np.diff(feedback.offsets), width)
        items = Side.random(item_ridge + per_rating * feedback.item_counts, width, seed)
        # A bias is a coordinate that the other side holds constant. A constant above 1 eases the ridge on it.
        users.hold(ITEM_BIAS, BIAS_UNIT)
        items.hold(USER_BIAS, BIAS_UNIT)
        return users, items

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        width, (users, items) = BIASES + self.rank, self.sides(feedback, self.rank, self.regularisation, seed)
        if earlier := feedback.setting.earlier:
            feedback.resume(items.vectors, _standardised(earlier["item_vectors"], Scale(*earlier["scale"])))
        yield from alternate(shard, entries_of(feedback), users, items, 0.0, self.iterations, self.steps, bool(earlier))
        return users.vectors[:, :width], {"item_vectors": in_rating_units(items.vectors[:, :width], feedback.scale)}
