"""Implicit ALS (Hu, Koren and Volinsky 2008): every pair is pulled towards 0, and a liked one towards 1.

    loss = sum over ratings of c (1 - x . y)^2 + sum over all pairs of (x . y)^2 + ridge (|x|^2 + |y|^2)

The confidence c grows with liking, so a low rating pulls in next to nothing.
"""

from collections.abc import Generator

import numpy as np
from pydantic import Field

from plotrec.models.factors import FactorModel
from plotrec.models.feedback import Feedback
from plotrec.models.model import Fitting
from plotrec.models.sweep import Entries, Side, alternate
from plotrec.spark.rounds import Shard

_POWER_STEPS = 3
_AMPLE_AUDIENCE, _MOST_BOOST = 0.08, 4


def _strongest_pattern(entries: Entries, items: int) -> Generator[np.ndarray, np.ndarray, float]:
    """The largest singular value of the confidences. A ridge above it would shrink the whole model to zero."""
    matrix = entries.as_matrix(entries.targets, items)
    direction, squared = np.full(items, items**-0.5, np.float32), 0.0
    for _ in range(_POWER_STEPS):
        image = yield matrix.T @ (matrix @ direction)
        squared = float(np.linalg.norm(image))
        direction = image / (squared or 1)
    return squared**0.5


class ImplicitAls(FactorModel):
    needs_explicit = predicts_ratings = False
    carries = ("item_vectors",)

    rank: int = Field(64, ge=1, le=2048)
    """The number of factors."""
    iterations: int = Field(10, ge=1)
    """Sweeps over users and items."""
    confidence: float = Field(10, gt=0)
    """The weight of a film that the user loved, where an unseen film has 1."""
    regularisation: float = Field(0.55, gt=0)
    """The ridge, as a multiple of the strongest pattern that random ratings would show."""
    steps: int = Field(3, ge=1)
    """Conjugate-gradient steps in each half of a sweep."""

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        pulls = np.float32(self.confidence) * feedback.liking
        entries = Entries(feedback.offsets, feedback.items, self.confidences(feedback, pulls), pulls)
        ridge = yield from self._ridge(entries, len(feedback.item_counts))
        users = Side.zeros(np.full(len(feedback.offsets) - 1, ridge), self.rank)
        items = Side.random(np.full(len(feedback.item_counts), ridge), self.rank, seed)
        if earlier := feedback.setting.earlier:
            feedback.resume(items.vectors, earlier["item_vectors"])
        yield from alternate(shard, entries, users, items, 1.0, self.iterations, self.steps, bool(earlier))
        return users.vectors[:, : self.rank], {"item_vectors": items.vectors[:, : self.rank]}

    def confidences(self, feedback: Feedback, pulls: np.ndarray) -> np.ndarray:
        """For each row. It is pulled towards its pull divided by this."""
        return pulls

    def _ridge(self, entries: Entries, items: int) -> Generator[np.ndarray, np.ndarray, float]:
        """A ridge removes the patterns weaker than itself, so it is set by how strong chance alone would make one."""
        users, energy = yield np.array([len(entries.offsets) - 1, np.square(entries.targets).sum(dtype=np.float64)])
        by_chance = (energy / users) ** 0.5 + (energy / items) ** 0.5
        strongest = yield from _strongest_pattern(entries, items)
        return self.regularisation * min(by_chance, strongest / 3) or 1.0


class GradedAls(ImplicitAls):
    """Every rating is as sure as any other, and its value is the goal: near 0 for a hated film, 2 for a loved one.

    Where a typical row's item has reached few of the users, not having seen one says less, so confidence is raised.
    """

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        (users,), counts = (yield np.array([feedback.user_count])), feedback.item_counts
        boost = np.clip(_AMPLE_AUDIENCE * users / np.average(counts, weights=counts), 1, _MOST_BOOST)
        boosted = self.model_copy(update={"confidence": self.confidence * float(boost)})
        return (yield from ImplicitAls.fit(boosted, shard, feedback, seed))

    def confidences(self, feedback: Feedback, pulls: np.ndarray) -> np.ndarray:
        return np.where(feedback.setting.explicit & ~np.isnan(feedback.values), np.float32(self.confidence / 2), pulls)
