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
from plotrec.ingest.choosing import OpenedInputs
from plotrec.ingest.listings import SIGNS, films_of, signs
from plotrec.ingest.names import PLOT_LANGUAGE
from plotrec.ingest.ratings import NO_TIME, Ratings
from plotrec.ingest.rules import IS_ALLOWED, RuleOptions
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
    is_allowed: np.ndarray
    """By the rules about attributes and the deny list."""
    is_candidate: np.ndarray
    """Those of them that may be recommended."""
    films: np.ndarray
    """A number that listings of one film share."""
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

    def stand_ins(self, items: np.ndarray) -> np.ndarray:
        """For each of these ascending items, the first allowed listing of its film among them, or -1."""
        firsts, allowed = np.full(len(self.ids), -1), items[self.is_allowed[items]]
        films, places = np.unique(self.films[allowed], return_index=True)
        firsts[films] = allowed[places]
        return firsts[self.films[items]]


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
    allowed = F.col(IS_ALLOWED) if IS_ALLOWED in items.columns else F.lit(True).alias(IS_ALLOWED)
    return collect_table(items.select("item_id", *keys, *signs(), allowed))


def _distinct_ids(rows: DataFrame) -> pa.Array:
    return pc.unique(_ids(collect_table(rows.select("item_id"))))


def _allowed(ids: pa.Array, plots: pa.Table | None, deny: DataFrame | None, rules: RuleOptions) -> np.ndarray:
    is_allowed = np.full(len(ids), not rules.only)  # an item that is only rated meets no condition
    if plots:
        is_allowed[positions(_ids(plots), ids)] = plots[IS_ALLOWED].to_numpy()
    if deny:
        denied = _distinct_ids(deny)
        unknown, is_denied = denied.filter(positions(denied, ids) < 0), positions(ids, denied) >= 0
        twins = positions(*(pc.replace_substring_regex(own, _DRESSING, "") for own in (unknown, ids)))
        if len(missed := np.flatnonzero((twins >= 0) & ~is_denied[twins])):
            given, meant = unknown[missed[0]].as_py(), ids[twins[missed[0]]].as_py()
            raise InputError(f"deny: has {given!r}, which is no item, though {meant!r} is; write it in the same way")
        is_allowed &= ~is_denied
    if not is_allowed.any():
        raise InputError("the rules and the deny list leave no item to list")
    return is_allowed


def build_catalogue(
    workspace: Workspace, frames: Mapping[str, DataFrame], ratings: Ratings | None, opened: OpenedInputs
) -> tuple[DataFrame | None, Catalogue]:
    """The items with each on one row, and the catalogue."""
    items, tables = frames.get("items"), opened.tables
    plots = _listed(items) if items else None
    if (repeated := len(_ids(plots)) - len(pc.unique(_ids(plots)))) and items:
        plots = _listed(items := _without_copies(workspace, items, tables["items"]))
    totals = collect_table(ratings.by_item).sort_by("item_id") if ratings else None
    listed, rated = _ids(plots), _ids(totals)
    _require_same_ids(listed, rated, tables)
    ids = pc.unique(pa.concat_arrays([listed, rated])).sort()
    keys = np.zeros((2 + len(SIGNS), len(ids)), np.int64)
    keys[:, positions(listed, ids)] = [plots[name].to_numpy() for name in ("plot", "details", *SIGNS)] if plots else 0
    rating_count, pair_count, users, long_histories = (
        pc.sum(totals[name]).as_py() if totals else 0
        for name in ("rating_count", "user_count", "users", "long_histories")
    )
    newest = pc.max(totals["newest"]).as_py() if totals else NO_TIME

    if ratings and not pair_count:
        raise InputError("events: no view weighs more than 0 and at least events.min_weight")
    is_allowed = _allowed(ids, plots, frames.get("deny"), opened.rules)
    candidates = _distinct_ids(frames["candidates"]) if "candidates" in frames else ids
    is_named = positions(ids, candidates) >= 0
    if not (is_named & is_allowed).any():
        raise InputError("candidates: none of its item_id values is among the allowed items or the ratings")
    films = films_of(keys[2:]) if opened.rules.merge_duplicates else np.arange(len(ids))
    return items, Catalogue(
        ids, keys[0], keys[1], fingerprint(totals["checksum"].to_numpy() if totals else None), rating_count, pair_count,
        is_allowed, is_named & is_allowed, films, repeated, len(ids) - len(listed) if items else 0,
        len(candidates) - int(is_named.sum()), len(rated), users, long_histories, None if newest == NO_TIME else newest,
    )  # fmt: skip
