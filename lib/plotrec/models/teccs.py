"""TECCS (Wu Ting), for items with no ratings: a ridge regression for each user on standardised text features.

rating = mean + user bias + p . theta(text)
"""

from collections.abc import Generator

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from plotrec.kernels.simd import aligned_zeros
from plotrec.models.explicit_als import BIAS_UNIT, BIASES, ITEM_BIAS, USER_BIAS, entries_of, in_rating_units
from plotrec.models.feedback import Feedback
from plotrec.models.model import Fitting
from plotrec.models.sweep import Side, solve_users
from plotrec.models.teics import Teics
from plotrec.models.text_factors import TextFactorModel, components_together, rated_with_text
from plotrec.spark.rounds import Shard
from plotrec.vectors.cnn import inverse_deviations
from plotrec.vectors.registry import CNN_SPACE

_STEPS = 24


class Teccs(TextFactorModel):
    components: int = Field(50, ge=1, le=2048)
    """For a space other than `cnn`: how many of its principal components are the features."""
    regularisation: float = Field(300, gt=0)
    """The ridge on a user's weights for the features, which have variance 1."""
    bias_regularisation: float = Field(3, gt=0)
    """The ridge on a user's bias."""
    training_sweeps: int = Field(0, ge=0)
    """For `cnn`: first train the network by this many sweeps of `teics` at its defaults, with no item biases."""

    @field_validator("training_sweeps")
    @classmethod
    def _has_a_network_to_train(cls, sweeps: int, others: ValidationInfo) -> int:
        if sweeps and (space := others.data.get("space", CNN_SPACE)) != CNN_SPACE:
            raise ValueError(f"needs the space {CNN_SPACE}, not {space}")
        return sweeps

    def _features(self, shard: Shard, feedback: Feedback, seed: int) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
        space = self.text_of(feedback)
        if self.space != CNN_SPACE:
            return (yield from components_together(shard, space, self.components))
        if not (self.training_sweeps and len(space.items)):
            return space.vectors
        # With no item bias to take it, how good a film is goes into theta too.
        teacher = Teics(space=CNN_SPACE, iterations=self.training_sweeps)
        theta = (yield from teacher.learn(shard, feedback, seed, item_biases=False))[2].astype(np.float64)
        mean = theta.mean(axis=0)
        return (theta - mean) * inverse_deviations(mean, theta.var(axis=0))

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        space, features = self.text_of(feedback), (yield from self._features(shard, feedback, seed))
        width, (described, rows) = BIASES + features.shape[1], rated_with_text(feedback, space)
        items, texts = aligned_zeros(len(feedback.rated), width), np.zeros((len(features), width), np.float32)
        # A user has one ridge, so the size of the constant sets that on the bias.
        items[:, USER_BIAS] = texts[:, USER_BIAS] = np.sqrt(self.regularisation / self.bias_regularisation)
        texts[:, BIASES:] = features
        items[described, :width] = texts[rows]
        users = Side.zeros(np.full(len(feedback.offsets) - 1, self.regularisation), width)
        users.hold(ITEM_BIAS, BIAS_UNIT)
        solve_users(entries_of(feedback), users, items, 0.0, _STEPS)
        return users.vectors[:, :width], {
            "item_vectors": in_rating_units(items[:, :width], feedback.scale),
            "text_items": space.items,
            "text_vectors": in_rating_units(texts, feedback.scale),
        }
