"""Every item's exact nearest neighbours in one space."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from plotrec.search.dot import Barred
from plotrec.search.metrics import metric_of
from plotrec.search.topk import SearchOptions, top_k, whole_groups
from plotrec.spark.tasks import run_numbered
from plotrec.spark.workspace import Workspace
from plotrec.vectors.space import ItemVectors

_SCHEMA = "item_id string, entries array<struct<rank: int, neighbour_id: string, score: float>>"
_FEWEST_QUERIES_A_TASK = 2048


def find_neighbours(
    workspace: Workspace, space: ItemVectors, ids: pa.Array, k: int, options: SearchOptions
) -> DataFrame:
    """One row an item, with its list in `entries`. `ids` is the whole catalogue's, sorted."""
    metric, count, block_size = metric_of(space), len(space.items), whole_groups(options.block_size)
    rows, order = metric.arrange(space.vectors)
    shipped = workspace.ship({"rows": rows[order], "labels": space.items[order], "ids": ids})
    waves = -(-count // (workspace.cores * block_size))
    share = max(-(-count // (waves * workspace.cores)), _FEWEST_QUERIES_A_TASK)
    size = min(whole_groups(share), block_size)

    def search(number: int) -> Iterator[pa.RecordBatch]:
        items, own = shipped.load(), slice(number * size, (number + 1) * size)
        labels = items["labels"][own]
        itself = Barred(np.arange(len(labels) + 1), labels)
        ranking = top_k(metric, items["rows"][own], itself, shipped.load, k, block_size, own.start)
        yield pa.record_batch(
            {"item_id": items["ids"].take(labels), "entries": ranking.as_lists(neighbour_id=items["ids"])}
        )

    return run_numbered(workspace.spark, -(-count // size), search, _SCHEMA)
