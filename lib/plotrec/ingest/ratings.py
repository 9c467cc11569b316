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


class RatingsSource(Source):
    kind: Literal["explicit", "implicit"] | None = None
    """`explicit` values are opinions on a scale; `implicit` ones are amounts, such as plays. Unset: `explicit` if
    there is a rating column."""


@dataclass(frozen=True)
class Ratings:
    blocks: Blocks
    """User n of `user_ids` gave `values[offsets[n]:offsets[n + 1]]` to the `item_ids` at the same run of `codes`.
    Both id lists ascend, and so does each run."""
    explicit: bool
    by_item: DataFrame
    """For each `item_id`: `rating_count`, and the `sum`, `squares`, `logs`, `lowest` and `highest` of its values."""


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
        ages = [
            table[name].fill_null(-(2**53)).to_numpy()[rows]
            for name in ("line", "timestamp")
            if name in table.schema.names
        ]
        order[repeated] = rows[np.lexsort([*ages, pairs[rows]])]
    return order[~superseded]


def _pack(table: pa.Table) -> Arrays:
    if table["user_id"].null_count or table["item_id"].null_count:  # the run stops once such rows are counted
        table = table.slice(0, 0)
    (user_ids, users), (item_ids, items) = sorted_codes(table["user_id"]), sorted_codes(table["item_id"])
    rows = _latest(users.astype(np.int64) * len(item_ids) + items, table)
    values = table["rating"].to_numpy()[rows] if "rating" in table.schema.names else np.ones(len(rows))
    offsets = offsets_of(np.bincount(users[rows], minlength=len(user_ids)))
    return {"user_ids": user_ids, "item_ids": item_ids, "offsets": offsets, "codes": items[rows], "values": values}


def _item_totals(block: Arrays) -> Iterator[pa.RecordBatch]:
    values = block["values"]
    table = pa.table({"code": block["codes"], "value": values, "square": values**2, "log": np.log1p(np.abs(values))})
    wanted = [
        ("value", "count"),
        ("value", "sum"),
        ("square", "sum"),
        ("log", "sum"),
        ("value", "min"),
        ("value", "max"),
    ]
    totals = table.group_by("code", use_threads=False).aggregate(wanted)
    columns = [block["item_ids"].take(totals["code"]), *(totals[f"{name}_{total}"] for name, total in wanted)]
    yield from pa.table(
        columns, ["item_id", "rating_count", "sum", "squares", "logs", "lowest", "highest"]
    ).to_batches()


def pack_ratings(workspace: Workspace, rows: DataFrame, estimated_rows: int, explicit: bool) -> Ratings:
    """`rows` has `user_id`, `item_id`, and perhaps `rating` and `timestamp`."""
    layout = workspace.layout(estimated_rows, _SMALLEST_SHARD, _LARGEST_BLOCK)
    numbered = rows.withColumn("line", F.monotonically_increasing_id())
    blocks = Blocks.pack(numbered, F.col("user_id"), layout, _pack).kept(workspace)
    schema = "item_id string, rating_count long, sum double, squares double, logs double, lowest double, highest double"
    by_item = (
        blocks.rows(_item_totals, schema)
        .groupBy("item_id")
        .agg(
            *(F.sum(name).alias(name) for name in ("rating_count", "sum", "squares", "logs")),
            F.min("lowest").alias("lowest"),
            F.max("highest").alias("highest"),
        )
    )
    return Ratings(blocks, explicit, workspace.keep(by_item))
