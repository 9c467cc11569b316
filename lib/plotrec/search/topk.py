"""The one top-k: a block of queries against all candidates, which are read a block at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field

from plotrec.arrays import Arrays, offsets_of
from plotrec.kernels import selector, topk
from plotrec.options import Options
from plotrec.search.dot import Barred, Dot


class SearchOptions(Options):
    block_size: int = Field(16_384, ge=1)
    """The most queries, and the most candidates, that a task holds at once. Results do not depend on it."""
    approximate: bool = False
    """Compare each item with only some of the others, for catalogues of many millions. The run reports the recall."""
    candidates: int = Field(50_000, ge=1)
    """About how many items an approximate search compares each item with. A smaller space is searched exactly."""


def whole_groups(queries: int) -> int:
    """Queries are scored in groups; keeping groups whole keeps their rounding the same for any block size."""
    return -(-queries // topk.GROUP) * topk.GROUP


class Ranking(NamedTuple):
    """A row for each query, best first, with ties to the lower label. The label is -1 where candidates ran out."""

    labels: np.ndarray
    scores: np.ndarray

    def as_lists(self, **columns: pa.Array) -> pa.ListArray:
        """A list of (rank, columns looked up by label, score) for each query."""
        found = self.labels >= 0
        ranks = np.nonzero(found)[1].astype(np.int32) + 1
        values = [ranks, *(column.take(self.labels[found]) for column in columns.values()), self.scores[found]]
        entries = pa.StructArray.from_arrays(values, ["rank", *columns, "score"])
        return pa.ListArray.from_arrays(offsets_of(found.sum(axis=1)), entries)


class Selector:
    """Keeps the k best that each query is offered, out of `count` candidates."""

    def __init__(self, barred: Barred, k: int, count: int) -> None:
        self.barred = Barred(np.array(barred.offsets, np.int64), np.array(barred.labels, np.int32))
        self.heaps = np.full((len(barred.offsets) - 1, max(1, min(k, count))), selector.EMPTY)

    def offer(self, first: int, labels: np.ndarray, scores: np.ndarray) -> None:
        """`scores` has a row for each query from `first` on, and a column for each label."""
        heaps, offsets = self.heaps[first : first + len(scores)], self.barred.offsets[first:]
        selector.offer_tile(scores.astype(np.float32), np.array(labels, np.int32), offsets, self.barred.labels, heaps)

    def offer_pairs(self, queries: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> None:
        selector.offer_pairs(queries, labels.astype(np.int32), scores.astype(np.float32), *self.barred, self.heaps)

    def ranking(self) -> Ranking:
        self.heaps.sort(axis=1)
        return Ranking(*selector.ranked(self.heaps))


def offer_all(
    metric: Dot, rows: Any, best: Selector, load: Callable[[], Arrays], block_size: int, home: int = -1
) -> None:
    """Offer the candidates that `load` returns, as `rows` and `labels`, to each of these query rows.

    `home` is where the queries themselves start among the candidates, if they are there.
    """
    count, queries = len(load()["labels"]), metric.queries(rows)
    # Starting among the queries' own kind raises their floors early, and the floors do the pruning.
    first = max(home, 0)
    for low, high in ((first, count), (0, first)):
        for start in range(low, high, block_size):
            block, part = load(), slice(start, min(start + block_size, high))  # a new mapping frees the last block
            labels = np.array(block["labels"][part], np.int32)
            metric.scan(queries, block["rows"][part], labels, best.barred, bool(start == home), best.heaps)


def top_k(metric: Dot, rows: Any, barred: Barred, load: Callable[[], Arrays], k: int, block_size: int) -> Ranking:
    best = Selector(barred, k, len(load()["labels"]))
    offer_all(metric, rows, best, load, block_size)
    labels, products = best.ranking()
    return Ranking(labels, metric.similarities(rows, products))
