"""Ratings and views, packed by user into blocks of sparse rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, offsets_of
from plotrec.ingest.events import summed_views
from plotrec.ingest.source import Source
from plotrec.spark.blocks import Blocks
from plotrec.spark.tasks import small_rows
from plotrec.spark.workspace import Workspace

SMALLEST_SHARD, LARGEST_BLOCK = 100_000, 2_000_000
LONGEST_HISTORY = SMALLEST_SHARD // 2
"""Models read at most this many of a user's ratings and views. A user is in one shard, for which the others wait."""
NO_TIME = -(2**53)
"""A missing timestamp, which is older than any other."""
_COUNTS = ("rating_count", "user_count", "users", "long_histories", "checksum")
_MIXER = np.uint64(0x9E3779B97F4A7C15)
EXTRAS = ("timestamp", "for_training")
"""`for_training` is 0 for a row of a given test part, which yields to a training row of the same pair."""


class RatingsSource(Source):
    kind: Literal["explicit", "implicit"] | None = None
    """`explicit` values are opinions on a scale; `implicit` ones are amounts, such as plays. Unset: `explicit` if
    there is a rating column, unless it is called `weight`, `plays` or `play_count`."""


@dataclass(frozen=True)
class Ratings:
    blocks: Blocks
    """User n of `user_ids` gave `values[offsets[n]:offsets[n + 1]]` to the `item_ids` at the same run of `codes`.
    Both id lists ascend, and so does each run. Any of EXTRAS follow `values`. So does `views`, if there are events:
    their summed weight for a pair that has no rating, whose value is then NaN, and otherwise 0. `user_hashes`
    are Spark's hashes of the ids, by which a block can be cut further."""
    explicit: bool
    timed: bool
    has_views: bool
    half_life: float
    """Of a view, in seconds."""
    by_item: DataFrame
    """For each `item_id`: `rating_count`, and `user_count`, which includes those who only viewed it. The same pass
    gives the `newest` time, and counts `users` and `long_histories`, each under their first item. `checksum`
    changes with who gave the item what value."""


def sorted_codes(ids: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct ids in ascending order, and each id's position among them."""
    encoded = ids.combine_chunks().dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    return encoded.dictionary.take(order), np.argsort(order).astype(np.int32)[encoded.indices.to_numpy()]


def _numbers(table: pa.Table, name: str, missing: float = NO_TIME) -> np.ndarray:
    return table[name].fill_null(missing).to_numpy() if name in table.schema.names else np.full(len(table), missing)


def _by_pair(pairs: np.ndarray, table: pa.Table, explicit: bool) -> tuple[np.ndarray, np.ndarray]:
    """The rows in the pairs' order, and which of them is the last of its pair: the one that counts.

    That is a rating before a view, then the newest, then the last in the file.
    """
    order = np.argsort(pairs)
    superseded = np.diff(pairs[order], append=-1) == 0
    if superseded.any():
        repeated = superseded | np.roll(superseded, 1)
        rows = order[repeated]
        # A held-out opinion is still to be predicted for a film that was viewed, but a held-out view is no news.
        kinds = [_numbers(table, "for_training")[rows], _numbers(table, "weight")[rows] < 0][:: 1 if explicit else -1]
        keys = [_numbers(table, name)[rows] for name in ("line", "timestamp")]
        order[repeated] = rows[np.lexsort([*keys, *kinds, pairs[rows]])]
    return order, ~superseded


def _pack(explicit: bool, half_life: float, table: pa.Table) -> Arrays:
    (user_ids, users), (item_ids, items) = sorted_codes(table["user_id"]), sorted_codes(table["item_id"])
    order, is_last = _by_pair(users.astype(np.int64) * len(item_ids) + items, table, explicit)
    rows = order[is_last]
    offsets = offsets_of(np.bincount(users[rows], minlength=len(user_ids)))
    block = {"user_ids": user_ids, "item_ids": item_ids, "offsets": offsets, "codes": items[rows]}
    block["values"] = _numbers(table, "rating", 1.0)[rows]
    block["user_hashes"] = table["hash"].to_numpy()[rows[offsets[:-1]]]
    if "weight" in table.schema.names:
        weights, starts = _numbers(table, "weight", 0.0)[order], np.flatnonzero(np.roll(is_last, 1))
        views = summed_views(starts, weights, _numbers(table, "timestamp")[order], half_life)
        block["views"] = np.where(weights[is_last] > 0, views, 0)
        block["values"][block["views"] > 0] = np.nan
    return block | {name: _numbers(table, name)[rows] for name in EXTRAS if name in table.schema.names}


def _item_counts(block: Arrays) -> Iterator[pa.RecordBatch]:
    codes, size, firsts = block["codes"], len(block["item_ids"]), block["codes"][block["offsets"][:-1]]
    counted = codes[~np.isnan(block["values"])], codes, firsts, firsts[np.diff(block["offsets"]) > LONGEST_HISTORY]
    newest = np.full(size, np.max(block.get("timestamp", NO_TIME), initial=NO_TIME), float)
    counts = [np.bincount(own, minlength=size) for own in counted]
    given = block["values"].view(np.uint64)
    mixed = (given ^ given >> np.uint64(32)) + np.repeat(block["user_hashes"], np.diff(block["offsets"])).astype(
        np.uint64
    )
    mixed = (mixed * mixed * _MIXER) >> np.uint64(40)  # so few bits that their sum is exact
    counts.append(np.bincount(codes, mixed, size).astype(np.int64))
    yield pa.record_batch([block["item_ids"], *counts, newest], ["item_id", *_COUNTS, "newest"])


def pack_ratings(
    workspace: Workspace, rows: DataFrame, estimated_rows: int, explicit: bool, half_life: float
) -> Ratings:
    """`rows` has `user_id`, `item_id`, and perhaps `rating`, any of EXTRAS, and `weight`, which only a view has."""
    layout = workspace.layout(estimated_rows, SMALLEST_SHARD, LARGEST_BLOCK)
    numbered = rows.withColumns({"line": F.monotonically_increasing_id(), "hash": F.hash("user_id")})
    with small_rows(workspace.spark):
        blocks = Blocks.pack(numbered, F.col("user_id"), layout, partial(_pack, explicit, half_life)).kept(workspace)
    counts = blocks.rows(_item_counts, f"item_id string, {' long, '.join(_COUNTS)} long, newest double")
    totals = (F.sum(name).alias(name) for name in _COUNTS)
    by_item = workspace.keep(counts.groupBy("item_id").agg(*totals, F.max("newest").alias("newest")))
    return Ratings(blocks, explicit, "timestamp" in rows.columns, "weight" in rows.columns, half_life, by_item)
