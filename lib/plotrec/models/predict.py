"""A rating for every pair that is asked for."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, positions
from plotrec.ingest.ratings import sorted_codes
from plotrec.models.model import Asked
from plotrec.models.serving import Served
from plotrec.models.training import users_of
from plotrec.spark.blocks import Blocks
from plotrec.store.tables import SOURCES

_SCHEMA = "user_id string, entries array<struct<item_id: string, prediction: double, source: string>>"


def _pack(pairs: pa.Table) -> Arrays:
    (user_ids, users), asked = sorted_codes(pairs["user_id"]), pairs["item_id"]
    if pa.types.is_list(asked.type):
        users, asked = np.repeat(users, pc.list_value_length(asked).to_numpy()), pc.list_flatten(asked)
    item_ids, items = sorted_codes(asked)
    width = max(len(item_ids), 1)
    keys, times = users.astype(np.int64) * width + items, np.full(len(items), np.nan)
    if "timestamp" in pairs.schema.names:
        times = pairs["timestamp"].to_numpy()
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    users, items = np.divmod(keys[order[starts]], width)
    when = np.fmax.reduceat(times[order], starts)  # a pair that is asked for twice is taken at the later time
    return {"asking_ids": user_ids, "asked_ids": item_ids, "asking": users, "asked": items, "when": when}


def predict(served: Served, users: Blocks, pairs: DataFrame) -> DataFrame:
    """One row a user, with a prediction for each of their distinct pairs in `entries`.

    Pairs that have no time may come as a list in `item_id`, which is far cheaper to shuffle.
    """

    def score(block: Arrays) -> Iterator[pa.RecordBatch]:
        who = positions(block["asking_ids"], block["user_ids"])[block["asking"]].astype(np.int64)
        what = positions(block["asked_ids"], served.load()["ids"])[block["asked"]].astype(np.int64)
        known, sources = users_of(block), served.sources(who, what)
        predictions = served.as_ratings(known, Asked(who, what, block["when"], lambda: served.score(known, who, what)))
        columns = [block["asked_ids"].take(block["asked"]), predictions, pa.array(SOURCES).take(sources)]
        entries = pa.StructArray.from_arrays(columns, ["item_id", "prediction", "source"])
        offsets = np.searchsorted(block["asking"], np.arange(len(block["asking_ids"]) + 1))
        yield pa.record_batch({"user_id": block["asking_ids"], "entries": pa.ListArray.from_arrays(offsets, entries)})

    return users.beside(pairs, F.col("user_id"), _pack).rows(score, _SCHEMA)
