"""Which of a user's liked films brought about a recommendation.

A user's factors are a least-squares fit to the factors q of their films, so a film j adds about
liking * q_j . inverse(Q'Q) q_i to the score of a film i (Hu, Koren and Volinsky 2008).
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, offsets_of, positions
from plotrec.kernels.lists import strongest_sources
from plotrec.models.feedback import Scale
from plotrec.models.training import users_of
from plotrec.spark.blocks import Blocks
from plotrec.spark.workspace import Shipped

_SCHEMA = "user_id string, entries array<struct<item_id: string, liked_id: string, share: float>>"
_LATEST, _RIDGE = 300, 0.05


def whitened(factors: np.ndarray, rated: np.ndarray) -> np.ndarray:
    """Vectors whose dot products are those above."""
    known = factors[rated].astype(np.float64)
    sizes, axes = np.linalg.eigh(known.T @ known)
    return factors @ (axes / np.sqrt(np.abs(sizes) + _RIDGE * np.median(sizes).clip(0) + 1e-9)).astype(np.float32)


def _pack(lists: pa.Table) -> Arrays:
    items = lists["item_ids"].combine_chunks()
    offsets = offsets_of(items.value_lengths().to_numpy())
    return {"list_owners": lists["user_id"].combine_chunks(), "listed": items.flatten(), "list_offsets": offsets}


def liked_sources(users: Blocks, lists: DataFrame, likes: Shipped, explicit: bool, most: int) -> DataFrame:
    """For rows of `user_id` and `item_ids`. `likes` has the catalogue's `item_ids`, `whitened` vectors and `scale`."""

    def explain(block: Arrays) -> Iterator[pa.RecordBatch]:
        model, profiles, lengths = likes.load(), users_of(block).profiles, np.diff(block["list_offsets"])
        scale, ids = Scale(*model["scale"]), model["item_ids"]
        if explicit:  # a view has no value, and counts as a mild liking
            worths = np.nan_to_num(profiles.values - min(scale.mean, scale.highest - 1e-6), nan=scale.deviation / 2)
        else:
            worths = np.log1p(np.nan_to_num(profiles.values, nan=1))
        liked = profiles._replace(values=worths.astype(np.float32)).keeping(worths > 0).latest(_LATEST)
        rows = np.repeat(np.arange(len(lengths)), lengths)
        who, what = positions(block["list_owners"], block["user_ids"])[rows], positions(block["listed"], ids)
        rows, what, who = rows[who >= 0], what[who >= 0], who[who >= 0]
        sources, shares = strongest_sources(*liked.sparse, model["whitened"], who, what, most)
        pairs = np.nonzero(is_found := sources >= 0)[0]
        columns = [ids.take(what[pairs]), ids.take(sources[is_found]), shares[is_found]]
        entries = pa.StructArray.from_arrays(columns, ["item_id", "liked_id", "share"])
        offsets = np.searchsorted(rows[pairs], np.arange(len(lengths) + 1))
        yield pa.record_batch({"user_id": block["list_owners"], "entries": pa.ListArray.from_arrays(offsets, entries)})

    return users.beside(lists, F.col("user_id"), _pack).rows(explain, _SCHEMA)
