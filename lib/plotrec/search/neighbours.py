"""Every item's nearest neighbours in one space."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from plotrec.kernels.topk import GROUP
from plotrec.search.approximate import approximation_of
from plotrec.search.dot import Barred
from plotrec.search.metrics import metric_of
from plotrec.search.topk import Ranking, SearchOptions, top_k, whole_groups
from plotrec.spark.tasks import run_numbered
from plotrec.spark.workspace import Workspace
from plotrec.vectors.space import ItemVectors

_SCHEMA = "item_id string, entries array<struct<rank: int, neighbour_id: string, score: float>>"
_FEWEST_QUERIES_A_TASK = 2048
_GROUPS_IN_SAMPLE = 250
_ROUNDING = 1e-6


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
    report_recall: Callable[[float], None] = lambda _: None,
) -> DataFrame:  # fmt: skip
    """One row an item, with its list in `entries`. `ids` is the whole catalogue's, sorted.

    A search that is not exact reports its recall.
    """
    metric, count, block_size = metric_of(space), len(space.items), whole_groups(options.block_size)
    is_exact = not options.approximate or count <= options.candidates
    approximate = None if is_exact else approximation_of(metric, k, options.candidates, block_size)
    rows, order = metric.arrange(space.vectors)
    rows = rows[order]
    index = approximate.index(rows) if approximate else {}
    shipped = workspace.ship({"rows": rows, "labels": space.items[order], "ids": ids} | index)
    waves = -(-count // (workspace.cores * block_size))
    share = max(-(-count // (waves * workspace.cores)), _FEWEST_QUERIES_A_TASK)
    size, seed = min(whole_groups(share), block_size), workspace.seed

    def exact(own: np.ndarray, home: int = -1) -> Ranking:
        items = shipped.load()
        itself = Barred(np.arange(len(own) + 1), items["labels"][own])
        return top_k(metric, items["rows"][own], itself, shipped.load, k, block_size, home)

    def search(number: int) -> Iterator[pa.RecordBatch]:
        items, own = shipped.load(), np.arange(number * size, min((number + 1) * size, count))
        ranking = approximate.search(own, shipped.load) if approximate else exact(own, number * size)
        lists = ranking.as_lists(neighbour_id=items["ids"])
        yield pa.record_batch({"item_id": items["ids"].take(items["labels"][own]), "entries": lists})

    if approximate:

        def measure(_: int) -> Iterator[pa.RecordBatch]:
            own = _sample_of_groups(count, seed)
            yield pa.record_batch({"recall": [_recall(approximate.search(own, shipped.load), exact(own))]})

        report_recall(run_numbered(workspace.spark, 1, measure, "recall double").collect()[0].recall)
    return run_numbered(workspace.spark, -(-count // size), search, _SCHEMA)
