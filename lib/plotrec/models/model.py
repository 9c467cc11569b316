"""The interface of a recommender. Ids, fallbacks and clipping are not its business: see `serving`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from plotrec.arrays import Arrays
from plotrec.models.feedback import Feedback, Profiles
from plotrec.options import Options
from plotrec.search.topk import Ranking
from plotrec.spark.rounds import Shard
from plotrec.vectors.space import ItemVectors

MODEL, CONTENT, NOTHING = 0, 1, 2
"""What an item's scores rest on: its ratings, its text, or nothing, in which case the model is not asked about it."""

Fitting = Generator[np.ndarray, np.ndarray, tuple[np.ndarray, Arrays]]
Spaces = Mapping[str, ItemVectors]


class Users(NamedTuple):
    profiles: Profiles
    """None is empty."""
    vectors: np.ndarray

    def part(self, users: slice) -> "Users":
        return Users(self.profiles.part(users), self.vectors[users])


class Model(Options, ABC):
    """A subclass's fields are its settings."""

    needs_explicit: ClassVar[bool] = True
    predicts_ratings: ClassVar[bool] = True
    most_ratings: ClassVar[int | None] = None

    def text_spaces(self, usual: list[str]) -> list[str]:
        """The spaces that `prepare` wants, where `usual` are those that the run computes anyway."""
        return []

    @abstractmethod
    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        """Train in rounds. Returns a vector, perhaps empty, for each of the shard's users, and what all share."""

    def prepare(self, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
        """What the next three need beyond `trained`, with `basis` if the model can score more than the rated items.

        `trained` has the result of `fit`, and what `training.fit_shard` adds.
        """
        return {}

    @abstractmethod
    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        """For pairs of a user's row and an item's catalogue position: the higher, the better."""

    def as_ratings(
        self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        return scores

    @abstractmethod
    def best_items(self, load: Callable[[], Arrays], users: Users, k: int, block_size: int) -> Ranking:
        """Each user's best unseen candidates by `score`. `load` returns the prepared arrays."""


def basis_of(trained: Arrays, size: int, with_text: np.ndarray | None = None) -> np.ndarray:
    basis = np.full(size, NOTHING, np.int8)
    basis[with_text if with_text is not None else []] = CONTENT
    basis[trained["rated"]] = MODEL
    return basis


def no_vectors(feedback: Feedback) -> np.ndarray:
    return np.zeros((len(feedback.offsets) - 1, 0), np.float32)
