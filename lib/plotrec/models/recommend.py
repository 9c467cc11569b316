"""Each user's best unseen items, and the list for a visitor of whom nothing is known."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, slices
from plotrec.models.audience import STRANGERS
from plotrec.models.profiles import Profiles
from plotrec.models.rules import Lister, pack_exclusions, unlistable
from plotrec.models.serving import Served, most_liked
from plotrec.models.training import users_of
from plotrec.search.dot import Barred
from plotrec.search.topk import SearchOptions, Selector, whole_groups
from plotrec.spark.blocks import Blocks
from plotrec.spark.driver import driver_frame
from plotrec.spark.workspace import Workspace
from plotrec.store.tables import SOURCES

ROWS_A_BLOCK = 2_500_000
"""Of recommendations or predictions."""
_SCHEMA = "user_id string, entries array<struct<rank: int, item_id: string, source: string, score: float>>"


def _popular_lists(prepared: Arrays, k: int, excluded: Profiles) -> pa.ListArray:
    (labels, liking), count = most_liked(prepared, k + excluded.lengths.max()), len(excluded.lengths)
    best = Selector(Barred(excluded.offsets, excluded.items), k, len(labels))
    for part in slices(count, 1 + ROWS_A_BLOCK // (1 + len(labels))):
        best.offer(part.start, labels, np.tile(liking, (min(part.stop, count) - part.start, 1)))
    return best.ranking().as_lists(item_id=prepared["ids"], source=pa.repeat(SOURCES[-1], len(prepared["ids"])))


def recommend(
    lister: Lister, users: Blocks, k: int, options: SearchOptions, exclusions: DataFrame | None = None
) -> DataFrame:
    """One row a user, with their list in `entries`. The served arrays include the catalogue's `ids`."""
    block_size, has_exclusions = whole_groups(options.block_size), exclusions is not None

    def search(block: Arrays) -> Iterator[pa.RecordBatch]:
        known, everyone = lister.served.load(), users_of(block)
        sources = pa.array(SOURCES).take(known["basis"])
        if has_exclusions:
            everyone = everyone._replace(whole=unlistable(block, block["user_ids"], known["ids"], everyone.profiles))
        for part in slices(len(block["user_ids"]), block_size):
            entries = lister.lists(everyone.part(part), k, block_size).as_lists(item_id=known["ids"], source=sources)
            yield pa.record_batch({"user_id": block["user_ids"][part], "entries": entries})
        if len(strangers := block.get(STRANGERS, [])):
            entries = _popular_lists(known, k, unlistable(block, strangers, known["ids"]))
            yield pa.record_batch({"user_id": strangers, "entries": entries})

    return (users.beside(exclusions, F.col("user_id"), pack_exclusions) if exclusions else users).rows(search, _SCHEMA)


def popular(workspace: Workspace, served: Served, k: int) -> DataFrame:
    best, liking = most_liked(served.load(), k)
    rows = zip(range(1, k + 1), served.load()["ids"].take(best).to_pylist(), liking.tolist(), strict=False)
    return driver_frame(workspace.spark, list(rows), "rank int, item_id string, score float")
