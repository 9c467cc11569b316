"""SoRec (Ma et al. 2008): one vector for each user explains both their ratings and whom they follow.

    loss = sum over ratings of (r - sig(m + p . q))^2 + social * sum over links of (c - sig(p . z))^2 + ridges

Ratings are mapped to 0 to 1, and sig(m) is their mean. Each half of a sweep is least squares on a parabola that lies
above every entry's loss and touches it, so none raises the loss.
"""

import numpy as np
import scipy.sparse
from pydantic import Field
from scipy.special import expit, logit

from plotrec.arrays import Arrays, owners
from plotrec.kernels.pairs import pair_dots
from plotrec.models.feedback import Feedback, Scale, extremes, sparseness
from plotrec.models.graph import Graph, connect
from plotrec.models.model import Fitting, Social
from plotrec.models.social.pmf import Pmf, with_constant
from plotrec.models.sweep import Entries, Side, solve_items, solve_users
from plotrec.spark.rounds import Shard

_CURVATURE = np.float32(0.0771)  # the most that (t - sig(x))**2 / 2 has, for t from 0 to 1
_LEAST_SHARE, _MOST_EASE = 1e-6, 0.1


def confidences(graph: Graph, heaviest: float) -> np.ndarray:
    """A link says less if its user follows many, and more if many follow its friend."""
    inward, outward = graph.followers[graph.matrix.indices], np.repeat(graph.friend_counts, graph.friend_counts)
    return graph.matrix.data / heaviest * np.sqrt(inward / (outward + inward))


class Curved:
    """Entries whose costs are weight * (goal - sig(shift + row . column))**2, where only ratings have the shift."""

    def __init__(self, goals: Entries, is_rating: np.ndarray, shift: float) -> None:
        self._goals, self._rows = goals, owners(goals.offsets).astype(np.int32)
        self._shifts = is_rating * np.float32(shift)

    def around(self, rows: Side, columns: Side) -> Entries:
        """The parabolas, divided by their curvature."""
        dots = pair_dots(rows.vectors, columns.vectors, self._rows, self._goals.columns)
        fitted = np.tanh((dots + self._shifts) / 2) / 2 + 0.5
        dots += (self._goals.targets - fitted) * fitted * (1 - fitted) / _CURVATURE
        return self._goals._replace(targets=dots * self._goals.weights)


class SoRec(Social, Pmf):
    regularisation: float = Field(10, gt=0)
    """The ridge on each user and item in sparse data. It falls to a tenth as each has more ratings."""
    social: float = Field(1, ge=0)
    """The weight of a link, where a rating has 1."""

    def _goals(self, feedback: Feedback, shares: np.ndarray, graph: Graph, heaviest: float) -> Entries:
        """Friends are further columns after the items. Here a target is the goal itself."""
        parts = shares.astype(np.float32), feedback.items, feedback.offsets
        ratings = scipy.sparse.csr_array(parts, (feedback.user_count, len(feedback.rated)))
        both = scipy.sparse.hstack([ratings, graph.weighted(confidences(graph, heaviest)).matrix], "csr")
        weights = np.where(both.indices < len(feedback.rated), np.float32(1), np.float32(self.social))
        return Entries(both.indptr.astype(np.int64), both.indices.astype(np.int32), weights, both.data)

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        graph, scale = (yield from connect(shard, feedback.links, feedback.user_count)), feedback.scale
        _, heaviest = yield from extremes(shard, graph.matrix.data)
        span, rated = scale.highest - scale.lowest or 1, len(feedback.rated)
        shift = logit(np.clip((scale.mean - scale.lowest) / span, _LEAST_SHARE, 1 - _LEAST_SHARE))
        goals = self._goals(feedback, (feedback.values - scale.lowest) / span, graph, heaviest)
        ease = max((yield from sparseness(feedback)), _MOST_EASE)
        users, columns = self.sides(feedback.user_count, rated + len(graph.followers), seed, ease)
        turned = goals.transposed(len(columns.vectors))
        by_user = Curved(goals, goals.columns < rated, shift)
        by_column = Curved(turned, np.arange(len(turned.columns)) < turned.offsets[rated], shift)
        for iteration in range(self.iterations):
            solve_users(by_user.around(users, columns), users, columns.vectors, 0.0, self.steps)
            yield from solve_items(shard, by_column.around(columns, users), columns, users.vectors, 0.0, self.steps)
            shard.advanced((iteration + 1) / self.iterations)
        solve_users(by_user.around(users, columns), users, columns.vectors, 0.0, self.steps)
        return with_constant(users.vectors[:, : self.rank], columns.vectors[:rated, : self.rank], shift)

    def on_scale(self, prepared: Arrays, scores: np.ndarray) -> np.ndarray:
        scale = Scale(*prepared["scale"])
        return scale.lowest + (scale.highest - scale.lowest) * expit(scores)
