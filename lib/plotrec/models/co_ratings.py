"""Baselines that compare users, or items, over the ratings that they have in common.

They keep no table of all pairs. Instead every task holds all the ratings, which limits how many there can be.
"""

from abc import ABC
from typing import Literal

import numpy as np
import scipy.sparse
from pydantic import Field

from plotrec.arrays import Arrays, offsets_of
from plotrec.kernels import neighbourhood as kernels
from plotrec.models.feedback import Feedback, Scale, Spaces
from plotrec.models.model import Fitting, Users, no_vectors
from plotrec.models.profiles import Profiles
from plotrec.models.shortlisted import Shortlisted, in_tiles
from plotrec.spark.rounds import Shard, gather

_MEASURES = {"cosine": kernels.COSINE, "msd": kernels.MSD, "pearson": kernels.PEARSON}


def _rows(matrix: scipy.sparse.csr_array) -> Profiles:
    return Profiles(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float64))


class CoRatings(Shortlisted, ABC):
    most_ratings = 10_000_000

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        offsets = offsets_of((yield from gather(shard, np.diff(feedback.offsets))))
        items, values = (yield from gather(shard, feedback.items)), (yield from gather(shard, feedback.values))
        ratings = scipy.sparse.csr_array((values, items, offsets), (len(offsets) - 1, len(feedback.rated)))
        return no_vectors(feedback), {"ratings": ratings}

    def prepare(self, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
        ratings = trained["ratings"]
        parts = ratings.data, trained["rated"][ratings.indices], ratings.indptr
        by_user = scipy.sparse.csr_array(parts, (ratings.shape[0], len(is_candidate)))
        return {"by_user": by_user, "by_item": by_user.T.tocsr()}


class Knn(CoRatings, ABC):
    similarity: Literal["cosine", "msd", "pearson"] = "msd"
    """Over co-ratings only; `msd` is 1 / (1 + their mean squared difference)."""
    means: bool = True
    """Average the neighbours' departures from their own means, not their ratings."""
    neighbours: int = Field(40, ge=1, le=100_000)
    """The most neighbours that take part."""

    def _predict(
        self, prepared: Arrays, targets: Profiles, across: Profiles, lists: Profiles, others: np.ndarray,
        asked: np.ndarray, asked_lists: np.ndarray,
    ) -> np.ndarray:  # fmt: skip
        """Rows of `targets` meet the others, who have these means, in `across`; and average theirs in `lists`."""
        overall = Scale(*prepared["scale"]).mean
        departures = lists.values - (others[lists.items] if self.means else overall)
        scores = targets.means()[asked] if self.means else np.full(len(asked), overall)
        for wanted, pairs, rows in in_tiles(asked, len(others)):
            tile = kernels.compare_co_ratings(
                wanted, *targets.sparse, *across.sparse, len(others), _MEASURES[self.similarity]
            )
            entries = lists.offsets, lists.items, departures
            scores[pairs] += kernels.weighted_nearest(tile, rows, asked_lists[pairs], *entries, self.neighbours)
        return scores


class ItemKnn(Knn):
    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        by_user, by_item = _rows(prepared["by_user"]), _rows(prepared["by_item"])
        return self._predict(prepared, by_item, by_user, users.profiles, by_item.means(), what, who)


class UserKnn(Knn):
    @property
    def targets_are_items(self) -> bool:
        return False

    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        by_user, by_item = _rows(prepared["by_user"]), _rows(prepared["by_item"])
        return self._predict(prepared, users.profiles, by_item, by_item, by_user.means(), who, what)


class SlopeOne(CoRatings):
    """The user's mean, plus the mean of how much better the item is rated than each of theirs (Lemire 2005)."""

    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        by_user, by_item, own = _rows(prepared["by_user"]), _rows(prepared["by_item"]), users.profiles
        scores, size = own.means()[who], len(prepared["basis"])
        for items, pairs, rows in in_tiles(what, size):
            tile = kernels.compare_co_ratings(items, *by_item.sparse, *by_user.sparse, size, kernels.DEVIATION)
            scores[pairs] += kernels.mean_of_known(tile, rows, who[pairs], own.offsets, own.items)
        return scores
