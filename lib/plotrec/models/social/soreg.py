"""Social regularisation (Ma et al. 2011): PMF, with each user drawn towards those whom they follow.

    individual: social / 2 * sum over links of s |p_u - p_f|^2
    average:    social / 2 * sum over users of |p_u - sum of s p_f / sum of s|^2

All users move at once, each to the least of a quadratic that touches this term. It has at least half of the term's
curvature, so no sweep raises the loss.
"""

from collections.abc import Generator
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from plotrec.kernels.links import compare_linked
from plotrec.models.explicit_als import entries_of
from plotrec.models.feedback import Feedback
from plotrec.models.graph import FRIENDS_LATEST, Graph, Summing, connect
from plotrec.models.model import Fitting, Social
from plotrec.models.social.pmf import Pmf
from plotrec.models.sweep import Side, alternate
from plotrec.spark.rounds import Shard


class SoReg(Social, Pmf):
    form: Literal["individual", "average"] = "individual"
    """Draw a user towards each friend, or towards their friends' weighted mean."""
    similarity: Literal["pearson", "cosine"] = "pearson"
    """Of two users' co-ratings. Pearson's is mapped to 0 to 1. Where it is undefined, either is a half."""
    social: float = Field(0.3, ge=0)
    """The weight of the social term."""

    def similarities(self, shard: Shard, feedback: Feedback, graph: Graph) -> Summing:
        profiles, is_pearson = feedback.profiles, self.similarity == "pearson"
        centred = profiles.values - is_pearson * np.repeat(profiles.means(), profiles.lengths)
        profiles = profiles._replace(values=centred.astype(np.float32))
        offsets, items, values = yield from graph.friends_rows(shard, *profiles.latest(FRIENDS_LATEST).sparse)
        _, xy, xx, yy = compare_linked(*graph.sparse, *profiles.sparse, offsets, items, values, feedback.setting.size).T
        is_defined = np.minimum(xx, yy) > 1e-9 * feedback.scale.deviation**2
        cosines = xy / np.where(is_defined, np.sqrt(xx) * np.sqrt(yy), 1)
        return np.where(is_defined, np.clip((cosines + 1) / 2 if is_pearson else cosines, 0, 1), 0.5)

    def slopes(self, graph: Graph, vectors: np.ndarray, curvature: np.ndarray) -> Summing:
        """Of the social term, without its weight."""
        friends = yield from graph.sum_over_friends(vectors)
        if self.form == "individual":
            return curvature * vectors - friends - (yield from graph.sum_over_followers(vectors))
        gaps = (graph.matrix.sum(axis=1) > 0)[:, None] * vectors - friends
        return gaps - (yield from graph.sum_over_followers(gaps))

    def weighted(self, shard: Shard, feedback: Feedback) -> Generator[np.ndarray, np.ndarray, tuple[Graph, np.ndarray]]:
        """The graph with its similarities, and a column of each user's weights in and out."""
        graph = yield from connect(shard, feedback.links, feedback.user_count)
        graph = graph.weighted((yield from self.similarities(shard, feedback, graph)))
        if self.form == "average":
            sums = np.maximum(graph.matrix.sum(axis=1), 1e-30)
            graph = graph.weighted(graph.matrix.data / np.repeat(sums, graph.friend_counts))
        inward = yield from graph.sum_over_followers(np.ones((feedback.user_count, 1)))
        return graph, inward + graph.matrix.sum(axis=1)[:, None]

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        graph, curvature = yield from self.weighted(shard, feedback)
        users, items = self.sides(feedback.user_count, len(feedback.rated), seed)
        ridge = (self.regularisation + self.social * curvature).astype(np.float32)

        def drawn() -> Generator[np.ndarray, np.ndarray, Side]:
            slopes = yield from self.slopes(graph, users.vectors, curvature)
            return replace(users, ridge=ridge[:, 0], prior=self.social * (curvature * users.vectors - slopes) / ridge)

        yield from alternate(shard, entries_of(feedback), users, items, 0.0, self.iterations, self.steps, pose=drawn)
        return self.result(feedback, users, items)
