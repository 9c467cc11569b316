"""Answers for any user and item: the model's where it knows both, and the best that is left where it does not."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plotrec.arrays import Arrays
from plotrec.models.feedback import Scale, Spaces
from plotrec.models.model import NOTHING, Asked, Model, Users, basis_of
from plotrec.search.topk import Ranking
from plotrec.store.tables import SOURCES

_PRIOR_RATINGS = 2


def damped_means(sums: np.ndarray, counts: np.ndarray, prepared: Arrays) -> np.ndarray:
    return (sums + _PRIOR_RATINGS * Scale(*prepared["scale"]).mean) / (counts + _PRIOR_RATINGS)


def user_means(prepared: Arrays, users: Users) -> np.ndarray:
    ratings = users.profiles.without_views()
    return damped_means(ratings.sums(), ratings.lengths, prepared)


def over_catalogue(prepared: Arrays, name: str) -> np.ndarray:
    """One of the rated items' totals, with 0 for the others and, last of all, for an unknown item."""
    totals = np.zeros(len(prepared["basis"]) + 1)
    totals[prepared["rated"]] = prepared[name]
    return totals


def item_means(prepared: Arrays) -> np.ndarray:
    return damped_means(over_catalogue(prepared, "item_sums"), over_catalogue(prepared, "item_ratings"), prepared)


def prepare(model: Model, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
    own = model.prepare(trained, spaces, is_candidate)
    return trained | {"basis": basis_of(trained, len(is_candidate)), "is_candidate": is_candidate} | own


def most_liked(prepared: Arrays, count: int) -> Ranking:
    """The list for a visitor of whom nothing is known. Unrated items follow if there is room."""
    labels = np.flatnonzero(prepared["is_candidate"] & (prepared["basis"] != NOTHING))
    liking = over_catalogue(prepared, "item_liking")
    best = labels[np.argsort(-liking[labels], kind="stable")[:count]]
    return Ranking(best, liking[best])


@dataclass(frozen=True)
class Served:
    """In `who` and `what`, -1 stands for an unknown user or item."""

    model: Model
    load: Callable[[], Arrays]
    """Returns the result of `prepare`."""

    def sources(self, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        return np.where(who < 0, len(SOURCES) - 1, np.append(self.load()["basis"], NOTHING)[what])

    def score(self, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        """What lists are ordered by: an item that is never recommended comes last."""
        prepared, known = self.load(), self.sources(who, what) < NOTHING
        scores = np.where(who < 0, over_catalogue(prepared, "item_liking")[what], -np.inf)
        scores[known] = self.model.score(prepared, users.shortened(), who[known], what[known])
        return scores

    def as_ratings(self, users: Users, asked: Asked) -> np.ndarray:
        who, what, users = asked.who, asked.what, users.shortened()
        prepared, known = self.load(), self.sources(who, what) < NOTHING
        predictions = np.where(who < 0, item_means(prepared)[what], np.append(user_means(prepared, users), 0)[who])
        predictions[known] = self.model.as_ratings(prepared, users, asked.where(known))
        return np.clip(predictions, *Scale(*prepared["scale"])[:2])

    def best_items(self, users: Users, k: int, block_size: int) -> Ranking:
        return self.model.best_items(self.load, users.shortened(), k, block_size)
