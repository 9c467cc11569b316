"""What the gate knows about a stage's lists, gathered while they are being written."""

import json
from typing import Any

from pyspark.sql import Column, DataFrame, Observation
from pyspark.sql import functions as F

from plotrec.store.tables import SOURCES

LISTS = "entries"
"""A release keeps a list as one row, with its entries in this column; a published table has a row for each entry."""
TOP = 10
_FEWEST_SAMPLED = 400
_LARGEST = 1e38


def _fields(rows: DataFrame) -> list[str]:
    return rows.schema[LISTS].dataType.elementType.names  # type: ignore[attr-defined]


def _inspected(rows: DataFrame, expected: int) -> tuple[Column, Column]:
    """Whether a list is broken, and for a sample of lists their first ids. Nights of any size share sampled keys."""
    key, fields = F.col(rows.columns[0]), _fields(rows)
    ids = F.col(f"{LISTS}.{'neighbour_id' if 'neighbour_id' in fields else 'item_id'}")
    values = F.col(f"{LISTS}.{'score' if 'score' in fields else 'prediction'}")
    is_sampled = F.pmod(F.xxhash64(key), F.lit(1 << max(expected // _FEWEST_SAMPLED, 1).bit_length() - 1)) == 0
    is_disordered = F.size(F.array_distinct(ids)) != F.size(ids)
    if "rank" in fields:
        is_disordered |= values != F.sort_array(values, False)
    if "neighbour_id" in fields:
        is_disordered |= F.array_contains(ids, key)
    is_broken = (F.array_max(values) > _LARGEST) | (F.array_min(values) < -_LARGEST)  # NaN is above any number
    top = F.when(is_sampled & F.lit("rank" in fields), F.struct(key.alias("key"), F.slice(ids, 1, TOP).alias("ids")))
    return is_broken | (is_sampled & is_disordered), top


class Inspection:
    """Write `rows`, then read the rest. Where no lists are expected, rows are only counted."""

    def __init__(self, rows: DataFrame, expected_lists: int) -> None:
        self._observation, marked, totals = Observation(), rows, {"rows": F.count("*")}
        if LISTS in rows.columns:
            totals = {"rows": F.sum(F.size(LISTS))}
        if expected_lists:
            is_broken, top = _inspected(rows, expected_lists)
            marked = rows.withColumns({"is_broken": is_broken, "top": top})
            totals |= {
                "count": F.count_if(F.size(LISTS) > 0),
                "broken": F.count_if("is_broken"),
                "tops": F.to_json(F.collect_list("top")),
            }
            if "source" in _fields(rows):
                others = {name: F.array_remove(f"{LISTS}.source", name) for name in SOURCES}
                totals |= {name: F.sum(F.size(LISTS) - F.size(own)) for name, own in others.items()}
        observed = marked.observe(self._observation, *(total.alias(name) for name, total in totals.items()))
        self.rows = observed.select(*rows.columns)

    @property
    def published_rows(self) -> int:
        return self._observation.get.get("rows") or 0

    @property
    def sources(self) -> dict[str, int]:
        return {name: count or 0 for name, count in self._observation.get.items() if name in SOURCES}

    @property
    def lists(self) -> dict[str, Any] | None:
        if "tops" not in (seen := self._observation.get):
            return None
        tops = {top["key"]: top["ids"] for top in json.loads(seen["tops"])}
        return {"count": seen["count"], "broken": seen["broken"], "tops": dict(sorted(tops.items()))}
