"""The answers behind `plotrec similar` and `plotrec recommend`."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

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
    items = release.find("items", _ITEM_COLUMNS, "item_id", sorted({row["item_id"] for row in rows}))
    by_id = {item["item_id"]: item for item in items}
    return [by_id[row["item_id"]] | row for row in rows]


def _find_items(release: LiveRelease, text: str, is_id: bool) -> list[Row]:
    try:
        if is_id:
            raise InputError(f"no item has the id {text!r}")
        return best_matches(release.read("items", _ITEM_COLUMNS), text)
    except InputError:
        if items := release.find("items", _ITEM_COLUMNS, "item_id", [text]):
            return items
        raise


def similar(release: LiveRelease, text: str, count: int, space: str | None = None, is_id: bool = False) -> Similar:
    """The neighbours of the item with this title or, failing that, this id."""
    item, *namesakes = _find_items(release, text, is_id)
    rows = release.find("neighbours", "space, rank, neighbour_id, score", "item_id", [item["item_id"]])
    spaces = sorted({row["space"] for row in rows}, reverse=True)
    space = None if space == "all" else space or ("hybrid" if "hybrid" in spaces else None)
    if space and spaces and space not in spaces:
        raise InputError(f"this item has no neighbours in {space!r}, only in {', '.join(spaces)}")
    rows = [
        row | {"item_id": row["neighbour_id"]} for row in rows if row["rank"] <= count and space in (None, row["space"])
    ]
    rows = sorted(_with_titles(release, rows), key=lambda row: (spaces.index(row["space"]), row["rank"]))
    return Similar(item, namesakes, {name: list(group) for name, group in groupby(rows, lambda row: row["space"])})


def recommendations(release: LiveRelease, user_id: str, count: int) -> list[Row]:
    """The user's list, or the popular one if they have none."""
    rows = release.find("recommendations", "rank, item_id, score, source", "user_id", [user_id])
    rows = rows or release.read("popular", "rank, item_id, score, 'popularity' AS source").to_pylist()
    return _with_titles(release, sorted(rows, key=lambda row: row["rank"])[:count])
