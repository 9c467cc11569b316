"""Mean-centred item kNN over any space; with `btm` and KL it is the method of Charnelli, Lanzarini and Díaz.

rating = item's mean + the similarity-weighted mean of (rating - mean) over the user's most similar rated items
"""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from plotrec.arrays import Arrays
from plotrec.kernels.neighbourhood import weighted_nearest
from plotrec.models.feedback import Feedback, Scale, Spaces
from plotrec.models.implicit_als import ImplicitAls
from plotrec.models.model import Fitting, Users, basis_of, no_vectors
from plotrec.models.neighbourhood import Neighbourhood, in_tiles
from plotrec.search.metrics import metric_of
from plotrec.spark.rounds import Shard
from plotrec.vectors.registry import TASTE_SPACE, known_space
from plotrec.vectors.space import ItemVectors

RANDOM_SPACE = "random"


class SpaceKnn(Neighbourhood):
    space: Annotated[str, AfterValidator(lambda name: known_space(name, TASTE_SPACE, RANDOM_SPACE))] = "word2vec"
    """Any text space or `als`, with its own metric; or `random`, as a control."""
    neighbours: int = Field(40, ge=1, le=100_000)
    """How many of the items that the user rated take part."""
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
        return spaces.get(self.space) or ItemVectors("cosine", np.zeros(0, int), np.zeros((0, 1), np.float32))

    def prepare(self, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
        size, mean = len(is_candidate), Scale(*trained["scale"]).mean
        space, means, row_of = self._space(trained, spaces, size), np.full(size, mean), np.full(size, -1)
        prior = self.prior_ratings
        means[trained["rated"]] = (trained["item_sums"] + prior * mean) / (trained["item_counts"] + prior)
        row_of[space.items] = np.arange(len(space.items))
        basis = basis_of(trained, size, None if self.space == RANDOM_SPACE else space.items)
        return {"means": means, "row_of": row_of, "basis": basis} | space.as_arrays()

    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        space, row_of, means = ItemVectors.from_arrays(prepared), prepared["row_of"], prepared["means"]
        profiles, metric = users.profiles.keeping(row_of[users.profiles.items] >= 0), metric_of(space)
        is_column = np.bincount(profiles.items, minlength=len(row_of)) > 0
        columns, rated_rows = np.cumsum(is_column, dtype=np.int32) - 1, metric.rows(space.vectors[row_of[is_column]])
        lists = profiles.offsets, columns[profiles.items], profiles.values - means[profiles.items]

        # An item with no vector is as near to one of the user's items as to another, so they all take part.
        departures = users.profiles._replace(values=users.profiles.values - means[users.profiles.items]).means()
        is_placed = (row_of[what] >= 0) & (profiles.lengths[who] > 0)
        scores, placed = means[what] + np.where(is_placed, 0, departures[who]), np.flatnonzero(is_placed)
        for items, pairs, rows in in_tiles(what[placed], rated_rows.shape[0]):
            tile = metric.between(metric.rows(space.vectors[row_of[items]]), rated_rows)
            scores[placed[pairs]] += weighted_nearest(tile, rows, who[placed[pairs]], *lists, self.neighbours)
        return scores
