"""What a user's friends like, as further columns of the user's vector."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

from plotrec.arrays import Arrays, offsets_of, owners
from plotrec.kernels.pairs import heaviest_in_rows
from plotrec.models.blend.parts import UserParts
from plotrec.models.feedback import Feedback
from plotrec.models.graph import FRIENDS_LATEST, Graph, Summing, connect
from plotrec.spark.rounds import Shard

_FAVOURITES = 100
_PRIOR_FRIENDS = 1
_JOINED_AT_ONCE = 2_000_000
_FLOAT_DIGITS = 1 << 12  # a catalogue position is kept as two numbers, which float32 holds exactly


class Friends(NamedTuple):
    """Means over each user's friends, and over one typical user for want of more."""

    trust: np.ndarray
    """The real friends' share in them."""
    taste: np.ndarray
    factors: np.ndarray
    """Less the typical user's."""
    favourites: np.ndarray
    """Catalogue positions."""
    liking: np.ndarray
    """Of each of those; 0 in an unused place."""

    @classmethod
    def of(cls, vectors: np.ndarray, trained: Arrays) -> "Friends | None":
        if "blank_user" not in trained:
            return None
        widths = [len(trained["blank_user"]), 1, *(trained[name].shape[1] for name in ("item_vectors", "item_factors"))]
        _, trust, taste, factors, rest = np.split(vectors, np.cumsum(widths), axis=1)
        high, low, liking = np.split(rest, 3, axis=1)
        favourites = high.astype(np.int64) * _FLOAT_DIGITS + low.astype(np.int64)
        return cls(trust[:, 0], taste.copy(), factors.copy(), favourites, liking)

    def liked_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The user's row, the item and the liking, in ascending order."""
        who, places = np.nonzero(self.liking)
        return who, self.favourites[who, places], self.liking[who, places]


def _favourites(shard: Shard, graph: Graph, feedback: Feedback) -> Summing:
    latest = feedback.profiles._replace(values=feedback.liking.astype(np.float32)).latest(FRIENDS_LATEST)
    offsets, items, liking = yield from graph.friends_rows(shard, *latest.sparse)
    theirs = scipy.sparse.csr_array((liking, items, offsets), (len(graph.followers), feedback.setting.size))
    columns = np.zeros((feedback.user_count, 3, _FAVOURITES), np.float32)
    joined = offsets_of(np.diff(offsets)[graph.matrix.indices])[graph.matrix.indptr[:-1]]
    for users in np.split(np.arange(len(columns)), 1 + np.flatnonzero(np.diff(joined // _JOINED_AT_ONCE))):
        sums = graph.matrix[users] @ theirs
        sums.data *= heaviest_in_rows(sums.indptr.astype(np.int64), sums.data, _FAVOURITES)
        sums.eliminate_zeros()
        sums.sort_indices()
        rows = owners(sums.indptr)
        found = np.column_stack([*np.divmod(sums.indices, _FLOAT_DIGITS), sums.data])
        columns[users[rows], :, np.arange(len(rows)) - sums.indptr[rows]] = found
    return columns


def add_friends(shard: Shard, feedback: Feedback, raters: np.ndarray, trained: Arrays) -> Summing:
    """Every user's vector, from those of the `raters`, who have a history. `trained` gains the `blank_user`."""
    has_history, parts = feedback.profiles.lengths > 0, UserParts.of(raters, trained)
    tastes = np.zeros((feedback.user_count, 1 + parts.taste.shape[1] + parts.factors.shape[1]), np.float32)
    tastes[has_history] = np.column_stack([np.ones(len(raters)), parts.taste, parts.factors])
    typical, factors = (yield tastes.sum(axis=0, dtype=float)).copy(), slice(1 + parts.taste.shape[1], None)
    typical /= typical[0]
    trained["blank_user"] = np.pad(typical[factors], (raters.shape[1] - parts.factors.shape[1], 0)).astype(np.float32)
    vectors = np.tile(trained["blank_user"], (feedback.user_count, 1))
    vectors[has_history] = raters

    graph = yield from connect(shard, feedback.links, feedback.user_count)
    usual = graph.matrix.sum(axis=1) / np.maximum(graph.friend_counts, 1)
    graph = graph.weighted(graph.matrix.data / np.repeat(usual, graph.friend_counts))
    sums = yield from graph.sum_over_friends(tastes)
    counts = sums[:, :1] + _PRIOR_FRIENDS
    means, favourites = (sums + _PRIOR_FRIENDS * typical) / counts, (yield from _favourites(shard, graph, feedback))
    means[:, :1], means[:, factors] = sums[:, :1] / counts, means[:, factors] - typical[factors]
    favourites[:, -1] /= counts
    return np.concatenate([vectors, means, favourites.reshape(-1, 3 * _FAVOURITES)], axis=1, dtype=np.float32)
