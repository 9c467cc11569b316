"""One implicit-feedback problem for every ALS, and the scorer of their factors."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import scipy.sparse
from pyspark.sql import DataFrame

from harness import no_higher, no_lower
from material import Material
from plotrec.arrays import owners
from plotrec.kernels.pairs import pair_dots
from plotrec.models.implicit_als import ImplicitAls
from plotrec.models.sweep import Entries
from plotrec.spark.rounds import run_in_step
from simulated import simulate_ratings

RATINGS, USERS, ITEMS, K = 11_500_000, 70_000, 20_000, 50
MODEL = ImplicitAls(rank=64, iterations=10)
PULL = MODEL.confidence / 2
"""Of every pair, as there are no amounts. The peers' confidence is 1 more."""
_SCORED_USERS = 2000
Factors = tuple[np.ndarray, np.ndarray]


def ridge_for_peers(pulls: scipy.sparse.csr_matrix) -> float:
    """plotrec's ridge in Hu's form of the loss. With equal pulls, the two forms have the same minimum but for scale."""
    pulls = pulls[:, np.flatnonzero(pulls.getnnz(axis=0))]
    entries = Entries(pulls.indptr, pulls.indices, pulls.data, pulls.data)
    (ridge,) = run_in_step([MODEL._ridge(entries, pulls.shape[1])], lambda total: None)
    return float(ridge * (1 + 1 / pulls.data.mean()))


@dataclass(frozen=True)
class Problem:
    seen: scipy.sparse.csr_matrix
    held_out: pd.DataFrame
    rows: DataFrame
    """`seen`, as Parquet."""

    @property
    def name(self) -> str:
        return f"{self.seen.nnz / 1e6:.1f}M simulated ratings"

    def recall(self, users: np.ndarray, items: np.ndarray) -> float:
        scores, test = users[:_SCORED_USERS] @ items.T, self.held_out
        scores[self.seen[:_SCORED_USERS].nonzero()] = -np.inf
        floors = np.partition(scores, -K, axis=1)[:, -K]
        return float(np.mean(scores[test.user_id, test.item_id] >= floors[test.user_id]))

    def loss(self, users: np.ndarray, items: np.ndarray, ridge: float) -> float:
        """Hu's, for each rating."""
        scores = pair_dots(users, items, owners(self.seen.indptr), self.seen.indices.astype(np.int64)).astype(float)
        squares = [side.T.astype(float) @ side for side in (users, items)]
        fit = np.sum((1 + PULL) * (1 - scores) ** 2 - scores**2) + np.vdot(*squares)
        return float(fit + ridge * np.trace(sum(squares))) / self.seen.nnz

    def quality(self, ours: Factors, theirs: Factors, ridge: float) -> str:
        users, items = (side * np.float32((1 + 1 / PULL) ** 0.5) for side in ours)  # to their form of the loss
        losses = self.loss(users, items, ridge), self.loss(*theirs, ridge)
        loss = no_higher("loss", *losses, 0.005)
        return f"{loss}; {no_lower(f'recall@{K}', self.recall(*ours), self.recall(*theirs), 0.005)}"


@cache
def problem_for(material: Material) -> Problem:
    users, file = max(int(USERS * material.fraction), _SCORED_USERS), material.scratch / f"{material.fraction}.parquet"
    pairs = simulate_ratings(int(RATINGS * material.fraction), users, ITEMS)[["user_id", "item_id"]]
    held_out = (pairs.user_id < _SCORED_USERS) & (pairs.index % 10 == 0)
    train = pairs[~held_out]
    train.to_parquet(file, index=False, row_group_size=1_000_000)
    seen = scipy.sparse.csr_matrix((np.ones(len(train), np.float32), (train.user_id, train.item_id)), (users, ITEMS))
    return Problem(seen, pairs[held_out], material.workspace.spark.read.parquet(str(file)))
