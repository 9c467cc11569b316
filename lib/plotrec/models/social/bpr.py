"""Bayesian personalised ranking (Rendle et al. 2009), and its social form SBPR (Zhao, McAuley and King 2014).

score = item bias + p . q, by gradient ascent on log sig(scale * (a better item's score - a worse one's))
"""

from collections.abc import Generator
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from plotrec.arrays import offsets_of
from plotrec.kernels.pairwise import SUPPORT, ascend
from plotrec.kernels.random import stream
from plotrec.kernels.simd import aligned_zeros
from plotrec.models.factors import FactorModel
from plotrec.models.feedback import Feedback, sparseness
from plotrec.models.graph import connect
from plotrec.models.model import Fitting, Social
from plotrec.models.sampling import Consuming, Sampler
from plotrec.spark.replica import Replica
from plotrec.spark.rounds import Shard

_START_DEVIATION = 0.05
_ROUNDS_AN_EPOCH, _DRAWS_AT_ONCE = 8, 16_384
_DRAWS_WITHOUT_HISTORY = 10
_DRAWS, _EPOCH_RANGE = 20_000_000, (50, 200)


class Lesson:
    """What the pairs are drawn from, and how much each counts. It may learn too, after each epoch."""

    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler

    def draw(self, users: np.ndarray, draws: np.ndarray, state: np.uint64) -> np.ndarray:
        return self.sampler.draw(users, draws, state)

    def scales(self, pairs: np.ndarray) -> np.ndarray:
        """An item that many friends have should not fall far behind the user's own."""
        return np.float32(1) / (1 + pairs[:, SUPPORT]).astype(np.float32)

    def observe(self, pairs: np.ndarray, leads: np.ndarray) -> None:
        pass

    def revise(self) -> Generator[np.ndarray, np.ndarray, None]:
        yield from ()


class Bpr(Consuming, FactorModel):
    needs_explicit = predicts_ratings = False
    has_bias: ClassVar[bool] = True
    most_ridge: ClassVar[float] = 0.035

    rank: int = Field(31, ge=1, le=2048)
    """The number of factors, besides the bias."""
    epochs: int | None = Field(None, ge=1)
    """Each draws as often as there are consumed pairs. Unset: 200, and down to 50 for many ratings."""
    learning_rate: float = Field(0.1, gt=0, le=0.5)
    """The first step size. It falls to zero."""
    regularisation: float | None = Field(None, ge=0, le=1)
    """The ridge that each pair puts on its user and items. Unset: less, the more rows each user and item has."""

    def lesson(self, shard: Shard, sampler: Sampler) -> Generator[np.ndarray, np.ndarray, Lesson]:
        yield from ()
        return Lesson(sampler)

    def epochs_for(self, ratings: int) -> int:
        return self.epochs or int(np.clip(_DRAWS // ratings, *_EPOCH_RANGE))

    def _start(self, shard: Shard, feedback: Feedback, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Users, items, and the two sides' rates. The first coordinate is the bias, which users hold at 1."""
        users, items = (aligned_zeros(count, 1 + self.rank) for count in (feedback.user_count, len(feedback.rated)))
        rates, factors = np.zeros((2, users.shape[1]), np.float32), slice(1, 1 + self.rank)
        for vectors, keys in ((users, [seed, 1, shard.number]), (items, [seed, 0])):
            vectors[:, factors] = np.random.default_rng(keys).normal(0, _START_DEVIATION, (len(vectors), self.rank))
        users[:, 0], rates[1, 0], rates[:, factors] = 1, self.has_bias * self.learning_rate, self.learning_rate
        return users, items, rates

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        # A replica wants its most used rows first.
        order, own = np.argsort(-feedback.item_counts, kind="stable"), self.consumed(feedback)
        rows, rounds = (
            np.argsort(order).astype(np.int32),
            self.epochs_for(feedback.item_counts.sum()) * _ROUNDS_AN_EPOCH,
        )
        graph = yield from connect(shard, feedback.links, feedback.user_count)
        sampler = yield from Sampler.start(shard, own._replace(items=rows[own.items]), graph, len(rows))
        lesson, (users, items, rates) = (yield from self.lesson(shard, sampler)), self._start(shard, feedback, seed)
        uses = feedback.item_counts[order] + feedback.item_counts.mean()
        replica = Replica(items, uses / _ROUNDS_AN_EPOCH, shard.count)
        draws, rng = np.where(own.lengths, own.lengths, _DRAWS_WITHOUT_HISTORY), np.random.default_rng([seed, 2])
        usual = self.most_ridge * (yield from sparseness(feedback))
        ridge = usual if self.regularisation is None else self.regularisation
        for number in range(rounds):
            if number % _ROUNDS_AN_EPOCH == 0:
                turns = np.array_split(rng.permutation(len(draws)), _ROUNDS_AN_EPOCH)
            turn, step = np.sort(turns[number % _ROUNDS_AN_EPOCH]), rates * np.float32(1 - number / rounds)
            batches = offsets_of(draws[turn])[:-1] // _DRAWS_AT_ONCE
            for at, batch in enumerate(np.split(turn, 1 + np.flatnonzero(np.diff(batches)))):
                pairs = lesson.draw(batch, draws[batch], stream(seed, shard.number, number, at))
                lesson.observe(pairs, ascend(pairs, lesson.scales(pairs), users, items, step[0], step[1], ridge))
            yield from replica.merge(number + 1, rounds)
            if (number + 1) % _ROUNDS_AN_EPOCH == 0:
                yield from lesson.revise()
                shard.advanced((number + 1) / rounds)
        return users[:, : 1 + self.rank], {"item_vectors": items[rows, : 1 + self.rank]}


class Sbpr(Social, Bpr):
    most_ridge = 0.02

    form: Literal[1, 2] = 2
    """SBPR-1 ranks a user's own items above friends' and above all others. SBPR-2 ranks own, friends', others."""

    def lesson(self, shard: Shard, sampler: Sampler) -> Generator[np.ndarray, np.ndarray, Lesson]:
        sampler.is_chain = self.form == 2
        return super().lesson(shard, sampler)
