"""What the driver knows about every item. An item's position here is its number everywhere else."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import id_keys, positions
from plotrec.errors import InputError
from plotrec.fingerprints import fingerprint
from plotrec.ingest.checked import Checked
from plotrec.ingest.names import PLOT_LANGUAGE
from plotrec.ingest.ratings import NO_TIME, Ratings
from plotrec.spark.driver import collect_table
from plotrec.spark.workspace import Workspace

_LEAST_OVERLAP, _MOST_LOOKALIKES = 0.2, 10
_DRESSING = r"^[\s0]+|(\.0+)?\s*$"


@dataclass(frozen=True)
class Catalogue:
    ids: pa.Array
    """Listed and rated items alike, ascending, so that the lower position is the lower id."""
    plot_keys: np.ndarray
    """A hash of each one's plot, or 0."""
    detail_keys: np.ndarray
    """The same, of the whole row."""
    counted_ratings: str
    """A fingerprint of the values that count. Among repeated ratings, that can depend on the order of the rows."""
    rating_count: int
    pair_count: int
    """Of a user and an item that they rated or viewed."""
    is_candidate: np.ndarray
    repeated: int
    """Rows of the items input that are copies of another."""
    unlisted: int
    """Rated items that the items input does not have."""
    unknown_candidates: int
    rated: int
    """Items with a rating or a view."""
    user_count: int
    long_histories: int
    newest: float | None
    """The time of the last rating or view, if any has one."""

    @cached_property
    def id_keys(self) -> np.ndarray:
        return id_keys(self.ids)


def _ids(table: pa.Table | None) -> pa.Array:
    return pa.array([], pa.string()) if table is None else table["item_id"].combine_chunks()


def _without_copies(workspace: Workspace, items: DataFrame, source: Checked) -> DataFrame:
    distinct = workspace.keep(items.distinct())
    clashes = distinct.groupBy("item_id").count().where("count > 1")
    first, count = clashes.agg(F.min("item_id"), F.count("*")).collect()[0]
    if count:
        cause = f"item_id {first!r} is on more than one row, and they differ ({count:,} such ids)"
        raise InputError(source.refusal(source.traced.where(F.col("item_id") == first).tail(1)[0], cause))
    return distinct


def _require_same_ids(listed: pa.Array, rated: pa.Array, tables: Mapping[str, Checked]) -> None:
    unlisted, unrated = (own.filter(positions(own, other) < 0) for own, other in ((rated, listed), (listed, rated)))
    if not len(unlisted) or not len(unrated):
        return
    twins = positions(*(pc.replace_substring_regex(own, _DRESSING, "") for own in (unlisted, unrated)))
    shared, example = len(rated) - len(unlisted), int(np.argmax(twins >= 0))
    examples = f"ratings have {unlisted[example].as_py()!r} and items have {unrated[max(twins[example], 0)].as_py()!r}"
    both = " and ".join(tables[name].opened.label for name in ("items", "ratings", "events") if name in tables)
    if shared < _LEAST_OVERLAP * min(len(listed), len(rated)):
        raise InputError(f"{both} share only {shared:,} of {len(rated):,} rated item_id values: {examples}")
    if (lookalikes := int(np.sum(twins >= 0))) > max(_MOST_LOOKALIKES, len(unlisted) / 2):
        raise InputError(f"{both} write {lookalikes:,} item_id values differently: {examples}")


def _listed(items: DataFrame) -> pa.Table:
    def key(*columns: str) -> Column:
        return F.when(F.col("plot").isNull(), 0).otherwise(
            F.xxhash64(*(own for own in columns if own in items.columns))
        )

    keys = key("plot", PLOT_LANGUAGE).alias("plot"), key(*items.columns).alias("details")
    return collect_table(items.select("item_id", *keys))


def build_catalogue(
    workspace: Workspace,
    items: DataFrame | None,
    ratings: Ratings | None,
    candidates: DataFrame | None,
    tables: Mapping[str, Checked],
) -> tuple[DataFrame | None, Catalogue]:
    """The items with each on one row, and the catalogue."""
    plots = _listed(items) if items else None
    if (repeated := len(_ids(plots)) - len(pc.unique(_ids(plots)))) and items:
        plots = _listed(items := _without_copies(workspace, items, tables["items"]))
    totals = collect_table(ratings.by_item).sort_by("item_id") if ratings else None
    listed, rated = _ids(plots), _ids(totals)
    _require_same_ids(listed, rated, tables)
    ids = pc.unique(pa.concat_arrays([listed, rated])).sort()
    keys = np.zeros((2, len(ids)), np.int64)
    keys[:, positions(listed, ids)] = [plots[name].to_numpy() for name in ("plot", "details")] if plots else 0
    rating_count, pair_count, users, long_histories = (
        pc.sum(totals[name]).as_py() if totals else 0
        for name in ("rating_count", "user_count", "users", "long_histories")
    )
    newest = pc.max(totals["newest"]).as_py() if totals else NO_TIME

    if ratings and not pair_count:
        raise InputError("events: no view weighs more than 0 and at least events.min_weight")
    allowed = pc.unique(_ids(collect_table(candidates.select("item_id")))) if candidates else ids
    is_candidate = positions(ids, allowed) >= 0
    if not is_candidate.any():
        raise InputError("candidates: none of its item_id values is among the items or the ratings")
    return items, Catalogue(
        ids, keys[0], keys[1], fingerprint(totals["checksum"].to_numpy() if totals else None), rating_count, pair_count,
        is_candidate, repeated, len(ids) - len(listed) if items else 0, len(allowed) - int(is_candidate.sum()),
        len(rated), users, long_histories, None if newest == NO_TIME else newest,
    )  # fmt: skip
