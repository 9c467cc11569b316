"""Every item's nearest neighbours in one space."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from plotrec.arrays import Arrays
from plotrec.kernels.topk import GROUP
from plotrec.search.approximate import approximation_of
from plotrec.search.metrics import Metric, metric_of
from plotrec.search.stand_ins import barred_for, labelled
from plotrec.search.topk import Ranking, SearchOptions, Selector, offer_all, whole_groups
from plotrec.spark.tasks import run_numbered
from plotrec.spark.workspace import Shipped, Workspace
from plotrec.vectors.space import ItemVectors

SCHEMA = "item_id string, entries array<struct<rank: int, neighbour_id: string, score: float>>, heap binary"
SPARE = 4
"""An exact search keeps this many more in `heap`, so that a list can later lose a few without being searched again."""
_FEWEST_QUERIES_A_TASK = 2048
_GROUPS_IN_SAMPLE = 250
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Search:
    """On the executors. `own` are places among the shipped `rows` and `labels`."""

    metric: Metric
    shipped: Shipped
    k: int
    block_size: int

    def selector(self, own: np.ndarray) -> Selector:
        items = self.shipped.load()
        return Selector(barred_for(items, own), self.k + SPARE, len(items["labels"]))

    def exhaustive(self, own: np.ndarray, home: int = -1) -> Selector:
        best = self.selector(own)
        offer_all(self.metric, self.shipped.load()["rows"][own], best, self.shipped.load, self.block_size, home)
        return best

    def ranking(self, own: np.ndarray, best: Selector) -> Ranking:
        labels, products = (part[:, : self.k] for part in best.ranking())
        return Ranking(labels, self.metric.similarities(self.shipped.load()["rows"][own], products))

    def batch(self, own: np.ndarray, ranking: Ranking, heaps: np.ndarray | None = None) -> pa.RecordBatch:
        items, kept = self.shipped.load(), pa.nulls(len(own), pa.binary())
        if heaps is not None:
            offsets = np.arange(len(heaps) + 1, dtype=np.int32) * np.int32(heaps.shape[1] * heaps.itemsize)
            kept = pa.Array.from_buffers(pa.binary(), len(own), [None, pa.py_buffer(offsets), pa.py_buffer(heaps)])
        columns = [items["ids"].take(items["items"][own]), ranking.as_lists(neighbour_id=items["ids"]), kept]
        return pa.record_batch(columns, ["item_id", "entries", "heap"])

    def exact_batch(self, own: np.ndarray, home: int = -1) -> pa.RecordBatch:
        best = self.exhaustive(own, home)
        return self.batch(own, self.ranking(own, best), best.heaps)


def arranged(space: ItemVectors, ids: pa.Array, axes: np.ndarray | None) -> tuple[Arrays, np.ndarray]:
    """What `Search` needs shipped, and which of the space's items is at each place."""
    metric = metric_of(space)
    rows, order = metric.arrange(space.vectors, metric.axes(space.vectors) if axes is None else axes)
    return {"rows": rows[order], "ids": ids} | labelled(space, order, len(ids)), order


def queries_a_task(count: int, cores: int, block_size: int) -> int:
    waves = max(1, -(-count // (cores * block_size)))
    return min(whole_groups(max(-(-count // (waves * cores)), _FEWEST_QUERIES_A_TASK)), block_size)


def is_exact(space: ItemVectors, options: SearchOptions) -> bool:
    return not options.approximate or len(space.items) <= options.candidates


def _sample_of_groups(count: int, seed: int) -> np.ndarray:
    groups = np.sort(np.random.default_rng(seed).permutation(whole_groups(count) // GROUP)[:_GROUPS_IN_SAMPLE])
    rows = (groups[:, None] * GROUP + np.arange(GROUP)).ravel()
    return rows[rows < count]


def _recall(found: Ranking, truth: Ranking) -> float:
    """The share of true neighbours that were found. An item that ties with the last of them counts as one."""
    last = np.where(truth.labels >= 0, truth.scores, np.inf).min(axis=1, keepdims=True)
    hits, wanted = (found.labels >= 0) & (found.scores >= last - _ROUNDING), (truth.labels >= 0).sum()
    return float(hits.sum() / wanted) if wanted else 1.0


def find_neighbours(
    workspace: Workspace, space: ItemVectors, ids: pa.Array, k: int, options: SearchOptions,
    report_recall: Callable[[float], None] = lambda _: None, axes: np.ndarray | None = None,
) -> DataFrame:  # fmt: skip
    """One row an item, with its list in `entries`. `ids` is the whole catalogue's, sorted.

    A search that is not exact reports its recall. The metric's `axes` show only in the last digit of a score.
    """
    metric, count, block_size = metric_of(space), len(space.items), whole_groups(options.block_size)
    approximate = None if is_exact(space, options) else approximation_of(metric, k, options.candidates, block_size)
    items, _ = arranged(space, ids, axes)
    shipped = workspace.ship(items | (approximate.index(items["rows"]) if approximate else {}))
    search, seed = Search(metric, shipped, k, block_size), workspace.seed
    size = queries_a_task(count, workspace.cores, block_size)

    def lists(number: int) -> Iterator[pa.RecordBatch]:
        own = np.arange(number * size, min((number + 1) * size, count))
        yield (
            search.batch(own, approximate.search(own, shipped.load)) if approximate else search.exact_batch(own, own[0])
        )

    if approximate:

        def measure(_: int) -> Iterator[pa.RecordBatch]:
            own = _sample_of_groups(count, seed)
            truth = search.ranking(own, search.exhaustive(own))
            yield pa.record_batch({"recall": [_recall(approximate.search(own, shipped.load), truth)]})

        report_recall(run_numbered(workspace.spark, 1, measure, "recall double").collect()[0].recall)
    return run_numbered(workspace.spark, -(-count // size), lists, SCHEMA)
