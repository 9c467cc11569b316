"""Ratings, packed by user into blocks of sparse rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, offsets_of
from plotrec.ingest.columns import Columns
from plotrec.ingest.source import Opened, Source
from plotrec.spark.blocks import Blocks
from plotrec.spark.workspace import Workspace

_SMALLEST_SHARD, _LARGEST_BLOCK = 100_000, 2_000_000
EXTRAS = ("timestamp", "for_training")
"""`for_training` is 0 for a row of a given test part, which yields to a training row of the same pair."""


class RatingsSource(Source):
    kind: Literal["explicit", "implicit"] | None = None
    """`explicit` values are opinions on a scale; `implicit` ones are amounts, such as plays. Unset: `explicit` if
    there is a rating column."""


@dataclass(frozen=True)
class Ratings:
    blocks: Blocks
    """User n of `user_ids` gave `values[offsets[n]:offsets[n + 1]]` to the `item_ids` at the same run of `codes`.
    Both id lists ascend, and so does each run. Any of EXTRAS follow `values`."""
    explicit: bool
    timed: bool
    by_item: DataFrame
    """For each `item_id`: `rating_count`."""


def choose_columns(opened: Opened, kind: str | None) -> tuple[Columns, bool]:
    """The columns, and whether the ratings are explicit."""
    columns = Columns(opened)
    explicit = kind == "explicit" or (kind is None and columns.has("rating"))
    columns.identifier("user_id")
    columns.identifier("item_id")
    if explicit or columns.has("rating"):
        columns.number("rating", may_be_negative=explicit)
    if columns.has("timestamp"):
        columns.time("timestamp")
    return columns, explicit


def sorted_codes(ids: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids in ascending order, and each id's position among them."""
    encoded = ids.combine_chunks().dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    return encoded.dictionary.take(order), np.argsort(order).astype(np.int32)[encoded.indices.to_numpy()]


def _latest(pairs: np.ndarray, table: pa.Table) -> np.ndarray:
    """One row for each pair, in the pairs' order: the newest, or the last in the file among equally new ones."""
    order = np.argsort(pairs)
    superseded = np.diff(pairs[order], append=-1) == 0
    if superseded.any():
        repeated = superseded | np.roll(superseded, 1)
        rows = order[repeated]
        names = [name for name in ("line", "timestamp", "for_training") if name in table.schema.names]
        order[repeated] = rows[np.lexsort([*(_numbers(table, name)[rows] for name in names), pairs[rows]])]
    return order[~superseded]


def _numbers(table: pa.Table, name: str, missing: int = -(2**53)) -> np.ndarray:
    return table[name].fill_null(missing).to_numpy()


def _pack(table: pa.Table) -> Arrays:
    if table["user_id"].null_count or table["item_id"].null_count:  # the run stops once such rows are counted
        table = table.slice(0, 0)
    (user_ids, users), (item_ids, items) = sorted_codes(table["user_id"]), sorted_codes(table["item_id"])
    rows = _latest(users.astype(np.int64) * len(item_ids) + items, table)
    values = _numbers(table, "rating", 1)[rows] if "rating" in table.schema.names else np.ones(len(rows))
    offsets = offsets_of(np.bincount(users[rows], minlength=len(user_ids)))
    block = {"user_ids": user_ids, "item_ids": item_ids, "offsets": offsets, "codes": items[rows], "values": values}
    return block | {name: _numbers(table, name)[rows] for name in EXTRAS if name in table.schema.names}


def _item_counts(block: Arrays) -> Iterator[pa.RecordBatch]:
    counts = np.bincount(block["codes"], minlength=len(block["item_ids"]))
    yield pa.record_batch({"item_id": block["item_ids"], "rating_count": counts})


def pack_ratings(workspace: Workspace, rows: DataFrame, estimated_rows: int, explicit: bool) -> Ratings:
    """`rows` has `user_id`, `item_id`, and perhaps `rating` and any of EXTRAS."""
    layout = workspace.layout(estimated_rows, _SMALLEST_SHARD, _LARGEST_BLOCK)
    numbered = rows.withColumn("line", F.monotonically_increasing_id())
    blocks = Blocks.pack(numbered, F.col("user_id"), layout, _pack).kept(workspace)
    counts = blocks.rows(_item_counts, "item_id string, rating_count long")
    by_item = counts.groupBy("item_id").agg(F.sum("rating_count").alias("rating_count"))
    return Ratings(blocks, explicit, "timestamp" in rows.columns, by_item)
