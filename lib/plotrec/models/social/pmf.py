"""Probabilistic matrix factorisation (Mnih and Salakhutdinov 2007), on standardised ratings.

rating = mean + p . q, with one ridge on each vector
"""

import numpy as np
from pydantic import Field

from plotrec.models.explicit_als import entries_of
from plotrec.models.factors import FactorModel
from plotrec.models.feedback import Feedback
from plotrec.models.model import Fitting
from plotrec.models.sweep import Side, alternate
from plotrec.spark.rounds import Shard


def with_constant(users: np.ndarray, items: np.ndarray, constant: float) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The result of `fit` for scores of constant + p . q."""
    users, items = (
        np.pad(own, ((0, 0), (0, 1)), constant_values=fill) for own, fill in ((users, 1), (items, constant))
    )
    return users, {"item_vectors": items}


class Pmf(FactorModel):
    rank: int = Field(10, ge=1, le=2048)
    """The number of factors."""
    iterations: int = Field(15, ge=1)
    """Sweeps over users and items."""
    regularisation: float = Field(10, gt=0)
    """The ridge on each user and item."""
    steps: int = Field(3, ge=1)
    """Conjugate-gradient steps in each half of a sweep."""

    def sides(self, users: int, items: int, seed: int, ease: float = 1) -> tuple[Side, Side]:
        ridges = [np.full(count, self.regularisation * ease) for count in (users, items)]
        return Side.zeros(ridges[0], self.rank), Side.random(ridges[1], self.rank, seed)

    def result(self, feedback: Feedback, users: Side, items: Side) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        in_ratings = items.vectors[:, : self.rank] * np.float32(feedback.scale.deviation)
        return with_constant(users.vectors[:, : self.rank], in_ratings, feedback.scale.mean)

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        users, items = self.sides(feedback.user_count, len(feedback.rated), seed)
        yield from alternate(shard, entries_of(feedback), users, items, 0.0, self.iterations, self.steps)
        return self.result(feedback, users, items)
