"""Links between the most rated items: ridge regression (EASE; Steck 2019), and a random walk (Paudel et al. 2016).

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
_HISTORY, _SITTING, _WHOLE_HISTORY = 256, 16, 200
_POPULARITY_DAMPING = 0.6


def _strongest(weights: np.ndarray) -> scipy.sparse.csr_array:
    np.fill_diagonal(weights, 0)
    kept = min(_STRONGEST, len(weights))
    columns = np.sort(np.argpartition(-np.abs(weights), kept - 1, axis=1)[:, :kept], axis=1).astype(np.int32)
    parts = np.take_along_axis(weights, columns, axis=1).ravel(), columns.ravel(), np.arange(len(weights) + 1) * kept
    return scipy.sparse.csr_array(parts, weights.shape)


def _regress(together: np.ndarray, ridge: float) -> scipy.sparse.csr_array:
    gram = together + together.T
    np.fill_diagonal(gram, (1 + _RIDGE_A_RATING) * np.diag(gram) + ridge)
    weights = inverse(gram)
    weights /= -np.diag(weights).copy()
    return _strongest(weights)


def _walk(together: np.ndarray) -> scipy.sparse.csr_array:
    """From an item to a user to another item. Where few have rated them, it is steadier than the regression."""
    chances = together + together.T
    sizes = np.diag(chances) + 1
    chances /= sizes[:, None]
    chances /= sizes**_POPULARITY_DAMPING
    return _strongest(np.square(chances, out=chances))


def _solve(name: str, together: np.ndarray, ridge: float) -> Arrays:
    return {name: _regress(together, ridge)} | ({"walk": _walk(together)} if name == "history" else {})


def fit_links(
    shard: Shard, feedback: Feedback, order: np.ndarray, most_items: int, is_timed: bool
) -> Generator[np.ndarray, np.ndarray, Arrays]:
    """`head`, the items' catalogue positions, and sparse matrices over them. `order` sorts each history.

    `history` and `walk` lead from what a user likes to what they would like. `sitting` needs times, and leads from what
    they rated to what tends to be rated along with it.
    """
    head = np.sort(np.argsort(-feedback.item_counts, kind="stable")[:most_items])
    numbers = np.full(len(feedback.rated), -1, np.int32)
    numbers[head] = np.arange(len(head))
    items = numbers[feedback.items[order]]
    offsets, rows, items = offsets_of(items >= 0)[feedback.offsets], order[items >= 0], items[items >= 0]
    worths = feedback.liking[rows]
    del rows
    by_item = offsets_of(np.bincount(items, minlength=len(head))), np.argsort(items.astype(np.uint16), kind="stable")
    ends = np.repeat(offsets[1:], np.diff(offsets))

    (users,), ratings = (yield np.array([len(offsets) - 1])), feedback.item_counts.sum()
    by_chance = ((ratings / users) ** 0.5 + (ratings / len(feedback.rated)) ** 0.5) ** 2  # noise's largest eigenvalue
    lengths = np.maximum(feedback.profiles.lengths, 1) / (ratings / users)
    worths *= np.repeat((lengths**-0.25).astype(np.float32), np.diff(offsets))  # a long history has many more pairs
    counted = {"history": (_HISTORY, worths)}
    if is_timed:
        counted["sitting"] = _SITTING, np.ones_like(worths)

    jobs = []
    for at, (name, (window, worths)) in enumerate(counted.items()):
        together = np.zeros((len(head), len(head)), np.float32)
        count_together(*by_item, items, worths.astype(np.float32, copy=False), ends, window, together)
        together = yield together
        mean_square = 2 * float(np.trace(together)) / feedback.item_counts[head].sum()
        ridge = by_chance * (mean_square or 1) * min(1, window / _WHOLE_HISTORY)
        own = together.copy() if at % shard.count == shard.number else together[:0].copy()
        jobs.append(partial(_solve, name, own, ridge))
    solved = yield from share_out(shard, list(jobs))
    return {"head": feedback.rated[head]} | {name: links for own in solved for name, links in own.items()}
