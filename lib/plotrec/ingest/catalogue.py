"""What the driver knows about every item. An item's position here is its number everywhere else."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from plotrec.arrays import positions
from plotrec.errors import InputError
from plotrec.ingest.ratings import NO_TIME, Ratings
from plotrec.spark.driver import collect_table


@dataclass(frozen=True)
class Catalogue:
    ids: pa.Array
    """Listed and rated items alike, ascending, so that the lower position is the lower id."""
    rating_count: int
    pair_count: int
    """Of a user and an item that they rated or viewed."""
    is_candidate: np.ndarray
    unlisted: int
    """Rated items that the items input does not have."""
    unknown_candidates: int
    rated: int
    """Items with a rating or a view."""
    user_count: int
    long_histories: int
    newest: float | None
    """The time of the last rating or view, if any has one."""


def _ids(frame: DataFrame | None) -> pa.Array:
    return collect_table(frame.select("item_id"))["item_id"].combine_chunks() if frame else pa.array([], pa.string())


def build_catalogue(items: DataFrame | None, ratings: Ratings | None, candidates: DataFrame | None) -> Catalogue:
    listed = _ids(items)
    tally = pc.value_counts(listed)
    if len(tally) < len(listed):
        repeated = tally.field("values").filter(pc.greater(tally.field("counts"), 1))
        raise InputError(
            f"items: item_id {repeated[0].as_py()!r} is on more than one row ({len(repeated):,} ids repeat)"
        )

    totals = collect_table(ratings.by_item) if ratings else None
    rated = totals["item_id"].combine_chunks() if totals else _ids(None)
    ids = pc.unique(pa.concat_arrays([listed, rated])).sort()
    rating_count, pair_count, users, long_histories = (
        pc.sum(totals[name]).as_py() if totals else 0
        for name in ("rating_count", "user_count", "users", "long_histories")
    )
    newest = pc.max(totals["newest"]).as_py() if totals else NO_TIME

    if ratings and not pair_count:
        raise InputError("events: no view weighs more than 0 and at least events.min_weight")
    allowed = pc.unique(_ids(candidates)) if candidates else ids
    is_candidate = positions(ids, allowed) >= 0
    if not is_candidate.any():
        raise InputError("candidates: none of its item_id values is among the items or the ratings")
    unlisted = len(ids) - len(listed) if items else 0
    return Catalogue(
        ids, rating_count, pair_count, is_candidate, unlisted, len(allowed) - int(is_candidate.sum()), len(rated),
        users, long_histories, None if newest == NO_TIME else newest,
    )  # fmt: skip
