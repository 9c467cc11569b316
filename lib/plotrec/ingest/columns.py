"""Finding the columns of an input, giving them their types, and refusing rows that cannot be used."""

import re
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Observation
from pyspark.sql import functions as F
from pyspark.sql import types as T

from plotrec.errors import InputError
from plotrec.ingest.source import Opened
from plotrec.ingest.text_files import MALFORMED

_OTHER_NAMES = {"item_id": ("movieid",)}
_LARGEST_NUMBER = 1e15
_MOST_SECONDS = 1e11  # the year 5138; as milliseconds, 1973


def _bare(name: str) -> str:
    return re.sub(r"[\s_]", "", name.lower())


@dataclass(frozen=True)
class Checked:
    """Typed rows. Whichever job first computes `frame` also checks them, and `verify` then gives the verdict."""

    label: str
    frame: DataFrame
    observation: Observation

    def verify(self) -> tuple[int, str]:
        """The number of rows, and a fingerprint of their content that does not depend on their order."""
        seen = self.observation.get
        if seen.get("bad"):
            others = f" ({seen['bad']:,} rows are unusable)" if seen["bad"] > 1 else ""
            raise InputError(f"{self.label}: {' '.join(seen['problem'].split())}{others}")
        rows, high, low = (seen.get(name) or 0 for name in ("rows", "high", "low"))
        return rows, f"{(high * 2**32 + low + rows * 2**31) % 2**64:016x}"


class Columns:
    """Collects the wanted columns of one input. Names match whatever their case, spaces and underscores."""

    def __init__(self, opened: Opened) -> None:
        self._label, self._names = opened.label, opened.frame.columns
        self._types = [field.dataType for field in opened.frame.schema]
        self._frame = opened.frame.toDF(*(f"_{position}" for position in range(len(self._names))))
        self._chosen: dict[str, Column] = {}
        self._raw: list[Column] = []
        self._problems: list[Column] = []
        if self.has(MALFORMED):
            record = self._find(MALFORMED)[0]
            self._raw.append(record)
            self.refuse(record.isNotNull(), "a record is broken or has the wrong number of fields: ", record)

    def _positions(self, name: str) -> list[int]:
        for wanted in (_bare(name), *_OTHER_NAMES.get(name, ())):
            if found := [position for position, given in enumerate(self._names) if _bare(given) == wanted]:
                return found
        return []

    def has(self, name: str) -> bool:
        return bool(self._positions(name))

    def _find(self, name: str, required: bool = True) -> tuple[Column, T.DataType]:
        found = self._positions(name)
        if len(found) > 1:
            raise InputError(f"{self._label}: has more than one {name} column")
        if found:
            self._raw.append(F.col(f"_{found[0]}"))
            return self._raw[-1], self._types[found[0]]
        if required:
            given = ", ".join(repr(given[:30]) for given in self._names[:12] if given != MALFORMED)
            raise InputError(f"{self._label}: has no {name} column (it has {given or 'none'})")
        return F.lit(None).cast("string"), T.StringType()

    def refuse(self, condition: Column, problem: str, shown: Column) -> None:
        self._problems.append(F.when(condition, F.concat(F.lit(problem), F.coalesce(shown.substr(1, 80), F.lit("")))))

    def identifier(self, name: str) -> None:
        column, kind = self._find(name)
        whole = isinstance(kind, T.IntegralType) or (isinstance(kind, T.DecimalType) and kind.scale == 0)
        if not whole and not isinstance(kind, T.StringType):
            raise InputError(f"{self._label}: {name} is {kind.simpleString()}, but ids must be strings or integers")
        self._chosen[name] = column.cast("string")
        self._problems.append(F.when(F.coalesce(self._chosen[name], F.lit("")) == "", f"a row has no {name}"))

    def text(self, name: str, required: bool = True, joined_by: str = " ") -> None:
        column, kind = self._find(name, required)
        is_list = isinstance(kind, T.ArrayType)
        self._chosen[name] = F.array_join(column.cast("array<string>"), joined_by) if is_list else column.cast("string")

    def year(self, name: str) -> None:
        digits = F.regexp_extract(self._find(name, required=False)[0].cast("string"), r"\d{4}", 0)
        self._chosen[name] = F.when(digits != "", digits.cast("int"))

    def _as_number(self, name: str) -> Column:
        return F.expr(f"try_cast(_{self._positions(name)[0]} AS double)")

    def number(self, name: str, may_be_negative: bool) -> None:
        given = self._find(name)[0]
        column, number = given.cast("string"), self._as_number(name)
        self._chosen[name] = number
        self.refuse(given.isNull(), f"a row has no {name}", column)
        self.refuse(number.isNull() | (F.abs(number) > _LARGEST_NUMBER), f"a {name} is not a number: ", column)
        if not may_be_negative:
            self.refuse(number < 0, f"an amount cannot be negative, but a {name} is ", column)

    def time(self, name: str) -> None:
        """A date, or a count of seconds or of their thousandths, millionths or billionths, as seconds."""
        column, kind = self._find(name)
        if isinstance(kind, T.DateType | T.TimestampType | T.TimestampNTZType):
            self._chosen[name] = column.cast("timestamp").cast("double")
            return
        text, number = column.cast("string"), self._as_number(name)
        seconds = [F.when(F.abs(number) < _MOST_SECONDS * unit, number / unit) for unit in (1, 1e3, 1e6, 1e9)]
        time = self._chosen[name] = F.coalesce(*seconds, F.try_to_timestamp(text).cast("double"))
        self.refuse(time.isNull() & (text != ""), f"a {name} is neither a number nor an ISO date: ", text)

    def checked(self) -> Checked:
        """The chosen columns. Rows that are wholly empty, as spreadsheets leave behind, are passed over."""
        rows = self._frame.where(F.coalesce(*(F.when(raw.isNotNull(), True) for raw in self._raw), F.lit(False)))
        problem = F.coalesce(*self._problems, F.lit(None).cast("string"))
        rows = rows.select(*(column.alias(name) for name, column in self._chosen.items()), problem.alias("problem"))
        observation, digest = Observation(), F.col("digest")
        rows = rows.withColumn("digest", F.xxhash64(*self._chosen)).observe(
            observation,
            F.count("*").alias("rows"),
            F.count("problem").alias("bad"),
            F.min("problem").alias("problem"),
            # In halves that average 0, because whole hashes would overflow, and decimals are slow.
            F.sum(F.shiftright(digest, 32)).alias("high"),
            F.sum(digest.bitwiseAND(2**32 - 1) - 2**31).alias("low"),
        )
        return Checked(self._label, rows.drop("problem", "digest"), observation)
