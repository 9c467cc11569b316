"""ALS with biases: rating = mean + user bias + item bias + p . q, by ridge regression on standardised ratings."""

import numpy as np
from pydantic import Field

from plotrec.models.factors import FactorModel
from plotrec.models.feedback import Feedback
from plotrec.models.model import Fitting
from plotrec.models.sweep import Entries, Side, alternate
from plotrec.spark.rounds import Shard

_USER_BIAS, _ITEM_BIAS = 0, 1
_BIAS_UNIT = 2.0


class ExplicitAls(FactorModel):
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

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        width, values = self.rank + 2, feedback.standardised()
        users = Side.zeros(self.regularisation + self.regularisation_per_rating * np.diff(feedback.offsets), width)
        items = Side.random(self.regularisation + self.regularisation_per_rating * feedback.item_counts, width, seed)
        # A bias is a coordinate that the other side holds constant. A constant above 1 eases the ridge on it.
        users.hold(_ITEM_BIAS, _BIAS_UNIT)
        items.hold(_USER_BIAS, _BIAS_UNIT)
        entries = Entries(feedback.offsets, feedback.items, np.ones_like(values), values)
        yield from alternate(shard, entries, users, items, 0.0, self.iterations, self.steps)

        item_vectors = items.vectors[:, :width] * np.float32(feedback.scale.deviation)
        item_vectors[:, _ITEM_BIAS] += feedback.scale.mean / _BIAS_UNIT
        return users.vectors[:, :width], {"item_vectors": item_vectors}
