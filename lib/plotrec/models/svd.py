"""Matrix factorisation by stochastic gradient descent, known since the Netflix Prize as SVD.

    rating = mean + user bias + item bias + p . q, or p . q alone

The defaults are the customary ones for ratings from 1 to 5.
"""

import numpy as np
from pydantic import Field

from plotrec.kernels.descent import descend
from plotrec.kernels.simd import aligned_zeros
from plotrec.models.factors import FactorModel
from plotrec.models.feedback import Feedback
from plotrec.models.model import Fitting
from plotrec.spark.replica import Replica
from plotrec.spark.rounds import Shard

_USER_BIAS, _ITEM_BIAS = 0, 1
_START_DEVIATION = 0.1
_ROUNDS_AN_EPOCH = 16
_HIGHEST = 5


class Svd(FactorModel):
    biases: bool = True
    """Learn a bias for each user and item, on top of the mean rating."""
    rank: int = Field(100, ge=1, le=2048)
    """The number of factors, besides the biases."""
    epochs: int = Field(20, ge=1)
    """Passes over the ratings."""
    learning_rate: float = Field(0.005, gt=0, le=0.05)
    """The step size."""
    regularisation: float = Field(0.02, ge=0, le=10)
    """The ridge that each rating puts on its user and item."""

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        scale, width, offsets = feedback.scale, self.rank + 2, feedback.offsets
        unit = max(abs(scale.lowest), abs(scale.highest)) / _HIGHEST or 1  # a wider scale would make the steps diverge
        mean = scale.mean if self.biases else 0
        users, items = aligned_zeros(len(offsets) - 1, width), aligned_zeros(len(feedback.rated), width)
        rates = np.zeros((2, users.shape[1]), np.float32)
        rates[:, 2:width] = self.learning_rate
        for vectors, keys in ((users, [seed, 1, shard.number]), (items, [seed, 0])):
            draws = np.random.default_rng(keys).standard_normal((len(vectors), self.rank), np.float32)
            vectors[:, 2:width] = _START_DEVIATION * draws
        if self.biases:  # a bias is a coordinate that the other side holds at 1
            users[:, _ITEM_BIAS] = items[:, _USER_BIAS] = 1
            rates[0, _USER_BIAS] = rates[1, _ITEM_BIAS] = self.learning_rate

        order = np.argsort(-feedback.item_counts, kind="stable")  # a replica wants its most used rows first
        rows, rounds = np.argsort(order).astype(np.int32), self.epochs * _ROUNDS_AN_EPOCH
        items[:], columns = items[order], rows[feedback.items]
        replica = Replica(items, feedback.item_counts[order] / _ROUNDS_AN_EPOCH, shard.count)
        cuts = np.searchsorted(offsets, np.linspace(0, offsets[-1], _ROUNDS_AN_EPOCH + 1))
        targets = (feedback.values - np.float32(mean)) / np.float32(unit)
        for number in range(rounds):
            first, last = cuts[number % _ROUNDS_AN_EPOCH :][:2]
            ratings = offsets[first : last + 1], columns, targets
            descend(*ratings, users[first:last], items, rates[0], rates[1], self.regularisation)
            yield from replica.merge(number + 1, rounds)
            shard.advanced((number + 1) / rounds)

        item_vectors = items[rows, :width] * np.float32(unit)
        item_vectors[:, _ITEM_BIAS] += mean
        return users[:, :width], {"item_vectors": item_vectors}
