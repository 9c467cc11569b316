"""What the neural models share: the examples, the rounds, and scoring in batches."""

from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays, slices
from plotrec.kernels.pairwise import BETTER, USER, WORSE
from plotrec.kernels.random import stream
from plotrec.models.feedback import Feedback, Spaces
from plotrec.models.graph import connect
from plotrec.models.model import Fitting, Users
from plotrec.models.neural.network import logits
from plotrec.models.profiles import Profiles
from plotrec.models.sampling import Consuming, Sampler
from plotrec.models.shortlisted import Shortlisted
from plotrec.spark.rounds import Shard

_PAIRS_AT_ONCE = 4096
_NETWORK = "network."


def layers(rng: np.random.Generator, *widths: int) -> Arrays:
    """Hidden layers from each width to the next, and the output, started as by He et al. (2015)."""
    weights = {"output": rng.normal(0, widths[-1] ** -0.5, widths[-1]), "output_bias": np.zeros(1)}
    for depth, shape in enumerate(pairwise(widths)):
        weights |= {f"hidden{depth}": rng.normal(0, (2 / shape[0]) ** 0.5, shape), f"bias{depth}": np.zeros(shape[1])}
    return weights


class Neural(Consuming, Shortlisted, ABC):
    needs_explicit = predicts_ratings = False
    has_factors = True
    extra = "torch"

    rank: int = Field(32, ge=1, le=1024)
    """The width of a user's and an item's embedding."""
    epochs: int = Field(15, ge=1)
    """Each takes about as many consumed pairs as there are."""
    batches: int = Field(40, ge=1)
    """Steps in an epoch."""
    negatives: int = Field(4, ge=1)
    """Unconsumed items drawn for each consumed one."""
    learning_rate: float = Field(0.01, gt=0)
    """Adam's."""
    weight_decay: float = Field(1, ge=0)
    """Adam's, decoupled from the gradient."""

    @property
    def targets_are_items(self) -> bool:
        return False

    @abstractmethod
    def first_weights(self, rng: np.random.Generator, topics: int) -> Arrays:
        """All but the users' and the items' own embeddings."""

    def members(self, feedback: Feedback, consumed: Profiles) -> Arrays:
        """The topic sets of `user` and `item`, if the model pools."""
        return {}

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        from plotrec.models.neural.trainer import Trainer

        consumed, nobody = self.consumed(feedback), (yield from connect(shard, None, feedback.user_count))
        sampler = yield from Sampler.start(shard, consumed, nobody, len(feedback.rated))
        members = self.members(feedback, consumed)
        alike, own = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1, shard.number])
        shared = self.first_weights(alike, members["item"].shape[1] if members else 0)
        shared["item_vectors"] = alike.normal(0, 0.01, (len(feedback.rated), self.rank))
        users = own.normal(0, 0.01, (feedback.user_count, self.rank)).astype(np.float32)
        shared = {name: weight.astype(np.float32) for name, weight in shared.items()}
        trainer, steps = (
            Trainer(users, shared, members, self.learning_rate, self.weight_decay),
            self.epochs * self.batches,
        )
        for step in range(steps):
            draws = (consumed.lengths / self.batches + own.random(len(users))).astype(np.int64) * self.negatives
            pairs = sampler.draw(np.flatnonzero(draws), draws[draws > 0], stream(seed, shard.number, step))
            liked = pairs[:: self.negatives]
            who, what = np.append(liked[:, USER], pairs[:, USER]), np.append(liked[:, BETTER], pairs[:, WORSE])
            yield from trainer.step(who, what, np.arange(len(who)) < len(liked))
            shard.advanced((step + 1) / steps)
        learnt = {name: trainer.weights[name].detach().numpy() for name in shared}
        items = {"item_vectors": learnt.pop("item_vectors")}
        return trainer.side("user").detach().numpy(), items | {_NETWORK + name: own for name, own in learnt.items()}

    def prepare(self, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
        """An unrated item has the mean embedding."""
        vectors = np.tile(trained["item_vectors"].mean(axis=0), (len(is_candidate), 1))
        vectors[trained["rated"]] = trained["item_vectors"]
        return {"vectors": vectors}

    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        # In float64 and then rounded, so that a pair's score does not depend on its place in a batch.
        weights = {name: own.astype(float) for name, own in network_of(prepared).items()}
        scores = np.zeros(len(who), np.float32)
        for part in slices(len(who), _PAIRS_AT_ONCE):
            scores[part] = logits(weights, users.vectors[who[part]], prepared["vectors"][what[part]])
        return scores.astype(float)


def network_of(trained: Arrays) -> Arrays:
    return {name.removeprefix(_NETWORK): own for name, own in trained.items() if name.startswith(_NETWORK)}
