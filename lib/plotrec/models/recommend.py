"""Each user's best unseen items, and the list for a visitor of whom nothing is known."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from plotrec.arrays import Arrays
from plotrec.models.audience import STRANGERS
from plotrec.models.serving import SOURCES, Served, most_liked
from plotrec.models.training import users_of
from plotrec.search.topk import Ranking, SearchOptions, whole_groups
from plotrec.spark.blocks import Blocks
from plotrec.spark.driver import driver_frame
from plotrec.spark.workspace import Workspace

ROWS_A_BLOCK = 2_500_000
"""Of recommendations or predictions."""
_SCHEMA = "user_id string, entries array<struct<rank: int, item_id: string, source: string, score: float>>"


def _popular_lists(prepared: Arrays, k: int, count: int) -> pa.ListArray:
    best, liking = most_liked(prepared, k)
    ranking = Ranking(np.tile(np.arange(len(best)), (count, 1)), np.tile(liking.astype(np.float32), (count, 1)))
    return ranking.as_lists(item_id=prepared["ids"].take(best), source=pa.repeat(SOURCES[-1], len(best)))


def recommend(served: Served, users: Blocks, k: int, options: SearchOptions) -> DataFrame:
    """One row a user, with their list in `entries`. The served arrays include the catalogue's `ids`."""
    block_size = whole_groups(options.block_size)

    def search(block: Arrays) -> Iterator[pa.RecordBatch]:
        known = served.load()
        sources = pa.array(SOURCES).take(known["basis"])
        for start in range(0, len(block["user_ids"]), block_size):
            part = slice(start, start + block_size)
            entries = served.best_items(users_of(block).part(part), k, block_size).as_lists(
                item_id=known["ids"], source=sources
            )
            yield pa.record_batch({"user_id": block["user_ids"][part], "entries": entries})
        if len(strangers := block.get(STRANGERS, [])):
            yield pa.record_batch({"user_id": strangers, "entries": _popular_lists(known, k, len(strangers))})

    return users.rows(search, _SCHEMA)


def popular(workspace: Workspace, served: Served, k: int) -> DataFrame:
    best, liking = most_liked(served.load(), k)
    rows = zip(range(1, k + 1), served.load()["ids"].take(best).to_pylist(), liking.tolist(), strict=False)
    return driver_frame(workspace.spark, list(rows), "rank int, item_id string, score float")
