"""The answers behind `plotrec similar` and `plotrec recommend`."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from plotrec.errors import InputError
from plotrec.query.release import LiveRelease
from plotrec.query.titles import best_matches

Row = dict[str, Any]
_ITEM_COLUMNS = "item_id, title, year, rating_count"


@dataclass(frozen=True)
class Similar:
    item: Row
    namesakes: list[Row]
    """Other items whose titles matched as well."""
    by_space: dict[str, list[Row]]


def _with_titles(release: LiveRelease, rows: list[Row]) -> list[Row]:
    """Less any whose item a rollback has left out."""
    items = release.find("items", _ITEM_COLUMNS, "item_id", sorted({row["item_id"] for row in rows}))
    by_id = {item["item_id"]: item for item in items}
    return [by_id[row["item_id"]] | row for row in rows if row["item_id"] in by_id]


def best_of(release: LiveRelease, table: str, ids: pa.Array, scores: np.ndarray, count: int) -> list[Row]:
    """Among those with a score above 0 that the rules would let into this table."""
    hidden = release.model("hidden")[table] if "hidden" in release.models else ids[:0]
    is_listed = (scores > 0) & ~pc.is_in(ids, hidden).to_numpy(zero_copy_only=False)
    best = np.flatnonzero(is_listed)[np.argsort(-scores[is_listed], kind="stable")[: 2 * count]]
    rows = _with_titles(release, [{"item_id": ids[at].as_py(), "score": float(scores[at])} for at in best])
    return [row | {"rank": rank} for rank, row in enumerate(rows[:count], 1)]


def find_items(release: LiveRelease, text: str, is_id: bool) -> list[Row]:
    """Those with this title or, failing that, this id."""
    try:
        if is_id:
            raise InputError(f"no item has the id {text!r}")
        return best_matches(release.read("items", _ITEM_COLUMNS), text)
    except InputError:
        if items := release.find("items", _ITEM_COLUMNS, "item_id", [text]):
            return items
        raise


def _reasons(release: LiveRelease, table: str, key: str, value: str) -> list[Row]:
    return release.find(table, "*", key, [value]) if release.has(table) else []


def neighbours_of(release: LiveRelease, item_id: str, space: str | None) -> dict[str, list[Row]]:
    """By space: that one, or `all`; by default `hybrid`, if the item is in it."""
    rows = release.find("neighbours", "space, rank, neighbour_id, score", "item_id", [item_id])
    spaces = sorted({row["space"] for row in rows}, reverse=True)
    space = None if space == "all" else space or ("hybrid" if "hybrid" in spaces else None)
    if space and spaces and space not in spaces:
        raise InputError(f"this item has no neighbours in {space!r}, only in {', '.join(spaces)}")
    rows = [{"item_id": row.pop("neighbour_id")} | row for row in rows if space in (None, row["space"])]
    rows.sort(key=lambda row: (spaces.index(row["space"]), row["rank"]))
    return {name: list(group) for name, group in groupby(rows, lambda row: row["space"])}


def similar(release: LiveRelease, text: str, count: int, space: str | None = None, is_id: bool = False) -> Similar:
    item, *namesakes = find_items(release, text, is_id)
    reasons = _reasons(release, "neighbour_reasons", "item_id", item["item_id"])
    words = {(row["space"], row["neighbour_id"]): row["words"] for row in reasons}
    rows = [row for own in neighbours_of(release, item["item_id"], space).values() for row in own[:count]]
    rows = [row | {"words": words.get((row["space"], row["item_id"]), "")} for row in _with_titles(release, rows)]
    return Similar(item, namesakes, {name: list(group) for name, group in groupby(rows, lambda row: row["space"])})


def recommendations(release: LiveRelease, user_id: str, count: int) -> list[Row]:
    """The user's list, or the popular one if they have none."""
    rows = release.find("recommendations", "rank, item_id, score, source", "user_id", [user_id])
    rows = rows or release.read("popular", "rank, item_id, score, 'popularity' AS source").to_pylist()
    reasons = sorted(_reasons(release, "recommendation_reasons", "user_id", user_id), key=lambda row: -row["share"])
    liked = _with_titles(
        release, [{"of": row["item_id"], "item_id": row["liked_id"], "share": row["share"]} for row in reasons]
    )
    because: dict[str, list[Row]] = {}
    for row in liked:
        because.setdefault(row.pop("of"), []).append(row)
    rows = _with_titles(release, sorted(rows, key=lambda row: row["rank"])[:count])
    return [row | {"because": because.get(row["item_id"], [])} for row in rows]
