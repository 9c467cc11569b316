"""Times as people write them. A column has few distinct days, so the driver reads those, and Spark adds the clock."""

import re
from contextlib import suppress
from datetime import datetime

from dateutil import parser
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from plotrec.spark.driver import driver_frame

DAY = 86_400
_MOST_SECONDS = 1e11  # the year 5138; as milliseconds, 1973
_SAMPLE, _MOST_DAYS = 1000, 100_000
_SPREADSHEET_1970, _SPREADSHEET_2100 = 25_569, 73_051
_NUMBER_OR_ISO = re.compile(r"-?\d+([.,]\d*)?([eE][+-]?\d+)?|\d{4}-\d\d-\d\d([T ][\d:.]+ ?(Z|UTC|[+-][\d:]+)?)?")
_PACKED_DAY = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d\d){1,2}")
_CLOCK = r"(?i)[ T,]*(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)\h?([ap]m)? ?(Z|UTC|GMT|[+-]\d\d:?\d\d)?"


def _iso(day: str, day_first: bool) -> str | None:
    """None unless it names a year, a month and a day."""
    day_first &= not day[:4].isdigit()
    with suppress(ValueError, OverflowError):
        one, other = (parser.parse(day, default=datetime(2000 + n, n, n), dayfirst=day_first) for n in (1, 3))
        return one.date().isoformat() if one == other else None
    return None


def _is_day_first(days: list[str]) -> bool | None:
    """None if that matters, and the dates do not say or disagree."""
    parts = [(int(match[1]), match[2], int(match[3])) for match in map(_YEAR_LAST.fullmatch, days) if match]
    day_first = any(12 < first <= 31 or mark == "." for first, mark, _ in parts)
    month_first = any(12 < second <= 31 for *_, second in parts)
    return day_first if day_first != month_first or all(first == second for first, _, second in parts) else None


def _from_words(rows: DataFrame, text: Column, order: str | None) -> tuple[DataFrame, Column, Column]:
    day = F.trim(F.regexp_replace(text, _CLOCK, ""))
    days = [row[0] for row in rows.select(day).where(F.length(day) < 50).distinct().limit(_MOST_DAYS).collect()]
    day_first = order == "day_first" if order else _is_day_first(days)
    known = [(own, iso) for own in days if (iso := _iso(own, bool(day_first)))]
    known_days = driver_frame(rows.sparkSession, known, "written_day string, iso_day string")
    hour, rest, half, zone = (F.regexp_extract(text, _CLOCK, group) for group in range(1, 5))
    hour = F.concat(F.lit("0"), hour).cast("int")
    hour = F.when(half == "", hour).otherwise(hour % 12 + 12 * (F.lower(half) == "pm").cast("int"))
    clock = F.when(rest == "", "").otherwise(F.concat(F.lit(" "), hour.cast("string"), F.rpad(rest, 6, ":00"), zone))
    seconds = F.try_to_timestamp(F.concat("iso_day", clock)).cast("double")
    is_ambiguous = day.rlike(f"^{_YEAR_LAST.pattern}$") if day_first is None else F.lit(False)
    return rows.join(F.broadcast(known_days), day == F.col("written_day"), "left"), seconds, is_ambiguous


def as_seconds(rows: DataFrame, text: Column, number: Column, order: str | None) -> tuple[DataFrame, Column, Column]:
    """The rows, perhaps with further columns; their times; and which of them can be read in two ways.

    The first rows tell the form: words, a packed date, a spreadsheet's count of days, or else ISO dates and counts of
    seconds or of their thousandths, millionths or billionths.
    """
    sample = rows.select(F.trim(text).alias("text"), number).limit(_SAMPLE).where(F.col("text") != "").collect()
    counted = F.coalesce(*(F.when(F.abs(number) < _MOST_SECONDS * unit, number / unit) for unit in (1, 1e3, 1e6, 1e9)))
    if sample and all(_PACKED_DAY.fullmatch(own) for own, _ in sample):
        return rows, F.try_to_timestamp(F.trim(text), F.lit("yyyyMMdd")).cast("double"), F.lit(False)
    if sample and all(_SPREADSHEET_1970 < (days or 0) < _SPREADSHEET_2100 for _, days in sample):
        return rows, F.round((number - _SPREADSHEET_1970) * DAY), F.lit(False)
    if all(_NUMBER_OR_ISO.fullmatch(own) for own, _ in sample):
        return rows, F.coalesce(counted, F.try_to_timestamp(text).cast("double")), F.lit(False)
    rows, seconds, is_ambiguous = _from_words(rows, F.when(number.isNull(), text), order)
    return rows, F.coalesce(counted, seconds), is_ambiguous
