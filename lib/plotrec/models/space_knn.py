"""Mean-centred item kNN over any space; with `btm` and KL it is the method of Charnelli, Lanzarini and Díaz.

rating = item's mean + the similarity-weighted mean of (rating - mean) over the user's most similar rated items

With the user's mean in place of the items' and Pearson's correlation, it is ToU (Wei et al. 2017).
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from plotrec.arrays import Arrays, owners
from plotrec.kernels.neighbourhood import weighted_nearest
from plotrec.models.feedback import Feedback, Scale, Spaces
from plotrec.models.implicit_als import ImplicitAls
from plotrec.models.model import Fitting, Users, basis_of, no_vectors
from plotrec.models.shortlisted import Shortlisted, in_tiles
from plotrec.search.metrics import metric_of
from plotrec.spark.rounds import Shard
from plotrec.vectors.registry import TASTE_SPACE, known_space
from plotrec.vectors.space import ItemVectors, lengths

RANDOM_SPACE = "random"
_LEAST_VARIANCE = 1e-6


def _correlations(cosines: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Pearson's, from each vector's cosine with (1, ..., 1): centring would fill sparse ones. 0 for a flat vector."""
    variances = (1 - np.square(side) for side in (left, right))
    rows, columns = ((own > _LEAST_VARIANCE) / np.sqrt(np.maximum(own, _LEAST_VARIANCE)) for own in variances)
    return ((cosines - np.outer(left, right)) * np.outer(rows, columns)).astype(np.float32)


class SpaceKnn(Shortlisted):
    space: Annotated[str, AfterValidator(lambda name: known_space(name, TASTE_SPACE, RANDOM_SPACE))] = "word2vec"
    """Any text space or `als`, with its own metric; or `random`, as a control."""
    neighbours: int = Field(40, ge=1, le=100_000)
    """How many of the items that the user rated take part."""
    similarity: Literal["metric", "pearson"] = "metric"
    """The space's own metric, or Pearson's correlation between two vectors' coordinates."""
    baseline: Literal["item_mean", "user_mean"] = "item_mean"
    """What ratings are measured from, and what is predicted where no neighbour is similar."""
    prior_ratings: float = Field(0, ge=0)
    """An item's mean is drawn towards the overall mean as if by this many ratings."""

    def text_spaces(self, usual: list[str]) -> list[str]:
        return [] if self.space in (TASTE_SPACE, RANDOM_SPACE) else [self.space]

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        if self.space == TASTE_SPACE:
            return no_vectors(feedback), (yield from ImplicitAls().fit(shard, feedback, seed))[1]
        return no_vectors(feedback), {"seed": np.array(seed)}

    def _space(self, trained: Arrays, spaces: Spaces, size: int) -> ItemVectors:
        if self.space == TASTE_SPACE:
            return ItemVectors.with_direction("cosine", trained["rated"], trained["item_vectors"])
        if self.space == RANDOM_SPACE:  # all nearly alike, so the neighbours are random and their weights even
            vectors = np.random.default_rng(int(trained["seed"])).normal(1, 0.1, (size, 32))
            return ItemVectors("cosine", np.arange(size), vectors.astype(np.float32))
        return spaces.get(self.space) or ItemVectors.empty()

    def prepare(self, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
        size, mean = len(is_candidate), Scale(*trained["scale"]).mean
        space, means, row_of = self._space(trained, spaces, size), np.full(size, mean), np.full(size, -1)
        prior = self.prior_ratings
        means[trained["rated"]] = (trained["item_sums"] + prior * mean) / (trained["item_counts"] + prior)
        row_of[space.items] = np.arange(len(space.items))
        basis = basis_of(trained, size, None if self.space == RANDOM_SPACE else space.items)
        prepared = {"means": means, "row_of": row_of, "basis": basis}
        if self.similarity == "pearson":
            space = ItemVectors("cosine", space.items, space.vectors)
            prepared["flatness"] = space.vectors.sum(axis=1) / lengths(space.vectors) / np.sqrt(space.vectors.shape[1])
        return prepared | space.as_arrays()

    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        space, row_of, means = ItemVectors.from_arrays(prepared), prepared["row_of"], prepared["means"]
        profiles, metric = users.profiles.keeping(row_of[users.profiles.items] >= 0), metric_of(space)
        is_column = np.bincount(profiles.items, minlength=len(row_of)) > 0
        columns, rated_rows = np.cumsum(is_column, dtype=np.int32) - 1, metric.rows(space.vectors[row_of[is_column]])
        if self.baseline == "user_mean":
            own_means = users.profiles.means()
            starts, expected = own_means[who], own_means[owners(profiles.offsets)]
            departures = np.zeros(len(own_means))
        else:
            starts, expected = means[what], means[profiles.items]
            departures = users.profiles._replace(values=users.profiles.values - means[users.profiles.items]).means()
        lists = profiles.offsets, columns[profiles.items], profiles.values - expected

        # An item with no vector is as near to one of the user's items as to another, so they all take part.
        is_placed = (row_of[what] >= 0) & (profiles.lengths[who] > 0)
        scores, placed = starts + np.where(is_placed, 0, departures[who]), np.flatnonzero(is_placed)
        for items, pairs, rows in in_tiles(what[placed], rated_rows.shape[0]):
            tile = metric.between(metric.rows(space.vectors[row_of[items]]), rated_rows)
            if self.similarity == "pearson":
                tile = _correlations(tile, prepared["flatness"][row_of[items]], prepared["flatness"][row_of[is_column]])
            scores[placed[pairs]] += weighted_nearest(tile, rows, who[placed[pairs]], *lists, self.neighbours)
        return scores
