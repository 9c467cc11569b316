"""Business rules: their settings, and which items pass those about attributes."""

from collections.abc import Callable
from functools import reduce
from operator import and_

from pydantic import ConfigDict, Field, StrictBool
from pyspark.sql import Column
from pyspark.sql import functions as F

from plotrec.options import Options

IS_ALLOWED = "is_allowed"
"""The column that items get from `only` and `never`."""
_SPELLINGS = {True: ["true", "t", "yes", "y", "1"], False: ["false", "f", "no", "n", "0"]}
_NUMBER = r"^\s*(-?\d+(?:[.,]\d+)?)"  # the start of a date gives its year


class Span(Options):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    start: float | None = Field(None, alias="from")
    to: float | None = None


Value = StrictBool | int | str
Condition = Value | list[Value] | Span


def _holds(condition: Condition, text: Column) -> Column:
    """Never null: a missing value meets no condition."""
    if isinstance(condition, Span):
        digits = F.translate(F.regexp_extract(text, _NUMBER, 1), ",", ".")
        start, to = condition.start, condition.to
        found = F.when(digits != "", digits.cast("double")).between(
            float("-inf") if start is None else start, float("inf") if to is None else to
        )
    else:
        values = condition if isinstance(condition, list) else [condition]
        spellings = [_SPELLINGS[own] if isinstance(own, bool) else [str(own).strip().lower()] for own in values]
        given = F.split(F.trim(F.regexp_replace(F.lower(text), r"^\s*(\d+)\.0+\s*$", "$1")), r"\s*\|\s*")
        found = F.arrays_overlap(given, F.array(*(F.lit(word) for own in spellings for word in own)))
    return F.coalesce(found, F.lit(False))


class RuleOptions(Options):
    only: dict[str, Condition] = {}
    """Only items that meet all these [conditions](rules.md#which-items-may-be-listed) are listed, as in
    `{year = {from = 1990}, available = true}`."""
    never: dict[str, Condition] = {}
    """An item that meets any of these is never listed, as in `{genres = ["Horror"]}`."""
    merge_duplicates: bool = True
    """Of several [listings of one film](rules.md#duplicate-listings), only one is a neighbour, never of the others."""
    diversity: float = Field(0, ge=0, le=1)
    """How far a recommendation is marked down for being like one above it."""
    new_share: float = Field(0, ge=0, le=1)
    """At least this share of each user's list, however short it is cut, goes to new items."""
    new_below: int = Field(5, ge=1)
    """An item is new while it has fewer ratings and views than this."""

    def allows(self, text_of: Callable[[str], Column]) -> Column:
        needed = [_holds(condition, text_of(name)) for name, condition in self.only.items()]
        return reduce(and_, needed + [~_holds(condition, text_of(name)) for name, condition in self.never.items()])
