"""Item-to-item ridge regression (EASE; Steck 2019) among the most rated items.

Two items count as seen together less the farther apart they are in a user's history. A short window finds what belongs
to one sitting; a long one is close to plain EASE, and keeps the cost linear in the longest history.
"""

from collections.abc import Generator
from functools import partial

import numpy as np
import scipy.sparse

from plotrec.arrays import Arrays, offsets_of
from plotrec.kernels.matrices import inverse
from plotrec.kernels.pairs import count_together
from plotrec.models.feedback import Feedback
from plotrec.spark.rounds import Shard, share_out

_STRONGEST = 256
_RIDGE_A_RATING = 0.4
_WHOLE_HISTORY = 200


def _solve(together: np.ndarray, counts: np.ndarray, ridge: float) -> Arrays:
    gram = together + together.T
    np.fill_diagonal(gram, (1 + _RIDGE_A_RATING) * counts + ridge)
    weights = inverse(gram)
    weights /= -np.diag(weights).copy()
    np.fill_diagonal(weights, 0)
    kept = min(_STRONGEST, len(weights))
    columns = np.sort(np.argpartition(-np.abs(weights), kept - 1, axis=1)[:, :kept], axis=1).astype(np.int32)
    parts = np.take_along_axis(weights, columns, axis=1).ravel(), columns.ravel(), np.arange(len(weights) + 1) * kept
    return {"weights": scipy.sparse.csr_array(parts, weights.shape)}


def fit_item_ridge(
    shard: Shard, feedback: Feedback, order: np.ndarray, most_items: int, windows: dict[str, int]
) -> Generator[np.ndarray, np.ndarray, Arrays]:
    """`head`, the items' catalogue positions, and a sparse matrix for each window. `order` sorts each history."""
    head = np.sort(np.argsort(-feedback.item_counts, kind="stable")[:most_items])
    numbers = np.full(len(feedback.rated), -1, np.int32)
    numbers[head] = np.arange(len(head))
    items = numbers[feedback.items[order]]
    offsets, items = offsets_of(items >= 0)[feedback.offsets], items[items >= 0]
    by_item = offsets_of(np.bincount(items, minlength=len(head))), np.argsort(items.astype(np.uint16), kind="stable")
    ends = np.repeat(offsets[1:], np.diff(offsets))

    (users,), ratings, jobs = (yield np.array([len(offsets) - 1])), feedback.item_counts.sum(), []
    by_chance = ((ratings / users) ** 0.5 + (ratings / len(feedback.rated)) ** 0.5) ** 2  # noise's largest eigenvalue
    for at, window in enumerate(windows.values()):
        together = np.zeros((len(head), len(head)), np.float32)
        count_together(*by_item, items, ends, window, together)
        together = yield together
        own = together.copy() if at % shard.count == shard.number else together[:0].copy()
        jobs.append(partial(_solve, own, feedback.item_counts[head], by_chance * min(1, window / _WHOLE_HISTORY)))
    solved = yield from share_out(shard, list(jobs))
    return {"head": feedback.rated[head]} | {name: own["weights"] for name, own in zip(windows, solved, strict=True)}
