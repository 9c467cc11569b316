"""The controls that any model worth running has to beat."""

import numpy as np

from plotrec.arrays import Arrays
from plotrec.models.factors import FactorModel
from plotrec.models.feedback import Feedback, Scale, Spaces
from plotrec.models.model import MODEL, Asked, Fitting, Users
from plotrec.models.serving import item_means
from plotrec.spark.rounds import Shard

_RANDOM_RANK = 31


class Control(FactorModel):
    needs_explicit = False

    def text_spaces(self, usual: list[str]) -> list[str]:
        return []


class Popularity(Control):
    """Ranks by the number of ratings, and predicts the item's mean."""

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        yield from ()
        users = np.ones((len(feedback.offsets) - 1, 1), np.float32)
        return users, {"item_vectors": feedback.item_counts[:, None].astype(np.float32)}

    def as_ratings(self, prepared: Arrays, users: Users, asked: Asked) -> np.ndarray:
        return item_means(prepared)[asked.what]


class UserMean(Control):
    """Predicts the user's plain mean rating for every item, rated or not."""

    needs_explicit = True

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        yield from ()
        return feedback.profiles.means()[:, None].astype(np.float32), {"item_vectors": np.ones((1, 1), np.float32)}

    def cover(self, trained: Arrays, spaces: Spaces, size: int) -> Arrays:
        vectors = np.ones((size, 1), np.float32)
        return {"vectors": vectors, "basis": np.full(size, MODEL, np.int8), "typical": vectors[0]}


class Random(Control):
    """Scores every item, rated or not, from a normal distribution with the ratings' mean and deviation."""

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        yield from ()
        users = np.ones((len(feedback.offsets) - 1, 1 + _RANDOM_RANK), np.float32)
        users[:, 1:] = np.random.default_rng([seed, 1, shard.number]).normal(size=(len(users), _RANDOM_RANK))
        return users, {"item_vectors": np.eye(1, 1 + _RANDOM_RANK, dtype=np.float32), "seed": np.array(seed)}

    def cover(self, trained: Arrays, spaces: Spaces, size: int) -> Arrays:
        scale, noise = (
            Scale(*trained["scale"]),
            np.random.default_rng(int(trained["seed"])).normal(size=(size, _RANDOM_RANK)),
        )
        noise *= scale.deviation / np.linalg.norm(noise, axis=1, keepdims=True)
        vectors = np.column_stack([np.full(size, scale.mean), noise]).astype(np.float32)
        return {"vectors": vectors, "basis": np.full(size, MODEL, np.int8), "typical": vectors.mean(axis=0)}
