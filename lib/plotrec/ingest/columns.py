"""Finding the columns of an input, giving them their types, and saying what is wrong with a row."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from plotrec.errors import InputError
from plotrec.ingest import values
from plotrec.ingest.checked import Checked
from plotrec.ingest.dates import as_seconds
from plotrec.ingest.opening import Opened
from plotrec.ingest.rules import IS_ALLOWED, RuleOptions
from plotrec.ingest.text_files import FILE, MALFORMED

LONGEST_ID, LONGEST_TEXT = 1000, 1_000_000
_LARGEST_NUMBER = 1e15
_SHOWN, _KEPT = 80, 2000


class Columns:
    """Collects the wanted columns of one input."""

    def __init__(self, opened: Opened) -> None:
        self._opened, self._mapping, fields = opened, dict(opened.source.columns), opened.frame.schema.fields
        extras = [field.name for field in fields if field.name in (FILE, MALFORMED)]
        own = {f"_{position}": field for position, field in enumerate(fields) if field.name not in extras}
        self._frame = opened.frame.toDF(*(f.name if f.name in extras else f"_{at}" for at, f in enumerate(fields)))
        self._keys, self.names = list(own), [field.name for field in own.values()]
        self._types = {key: field.dataType for key, field in own.items()}
        self._delimiter = opened.text_files[0].delimiter if opened.text_files else None
        self._chosen: dict[str, Column] = {}
        self._found: dict[str, str] = {}
        self._raw: list[Column] = []
        self._doubts: list[Column] = []
        self._faults: list[Column] = []
        if MALFORMED in extras:
            self._raw.append(broken := F.when(F.col(MALFORMED).rlike(r'[^\s,;|"]'), F.col(MALFORMED)))
            self._reject(broken.isNotNull(), "a record is broken or has the wrong number of fields: ", broken)

    def take_in_order(self, *names: str) -> None:
        self._mapping = {name: number for number, name in enumerate(names, 1)} | self._mapping

    def given_names(self, name: str) -> list[str]:
        return [self.names[position] for position in self._opened.shape.positions(name, self.names, self._mapping)]

    def has(self, name: str) -> bool:
        """One that the settings name is needed, so it counts even if it is missing."""
        return bool(self.given_names(name) or self._mapping.get(name))

    def _find(self, name: str) -> tuple[str, T.DataType]:
        found, advice = self._opened.shape.positions(name, self.names, self._mapping), f"set columns.{name}"
        if len(found) > 1:
            given = " and ".join(map(repr, self.given_names(name)))
            raise InputError(f"{self._opened.label}: has more than one {name} column, {given}; {advice}")
        if not found:
            given = ", ".join(repr(given[:30]) for given in self.names[:12]) or "none"
            raise InputError(f"{self._opened.label}: has no {name} column (it has {given}); {advice}")
        key = self._keys[found[0]]
        self._found[name] = key
        self._raw.append(F.col(key))
        return key, self._types[key]

    def _reject(self, condition: Column, fault: str, shown: Column | None = None) -> None:
        self._faults.append(
            F.when(condition, F.concat(F.lit(fault), shown.substr(1, _SHOWN)) if shown is not None else F.lit(fault))
        )

    def _doubt(self, condition: Column, shown: Column, doubt: str) -> None:
        """For a value that casts doubt on its whole column."""
        self._doubts.append(F.when(condition, F.concat(shown.substr(1, _SHOWN), F.lit(f" {doubt}"))))

    def identifier(self, name: str) -> None:
        key, kind = self._find(name)
        column, text = F.col(key), F.col(key).cast("string")
        if (
            isinstance(kind, T.FractionalType) and getattr(kind, "scale", None) != 0
        ):  # as pandas stores integers with a gap
            is_whole = (F.abs(column) < 2 ** (24 if isinstance(kind, T.FloatType) else 53)) & (column % 1 == 0)
            self._doubt(~is_whole & ~F.isnan(column), text, f"is no {name}: ids must be strings or exact integers")
            text = F.when(is_whole, column.cast("long").cast("string"))
        elif isinstance(kind, T.StringType):
            is_rounded = text.contains("E+") & text.rlike(r"^\d([.,]\d+)?E\+\d\d$")
            self._doubt(is_rounded, text, f"is a {name} that a spreadsheet has rounded; export ids as text")
            self._reject(F.octet_length(text) > LONGEST_ID, f"a {name} is longer than {LONGEST_ID:,} bytes")
        elif not isinstance(kind, T.NumericType):
            cause = f"{name} is {kind.simpleString()}, but ids must be strings or integers"
            raise InputError(f"{self._opened.label}: {cause}")
        self._chosen[name] = text
        self._reject(text.isNull() | (text == ""), f"a row has no {name}")

    def _text(self, name: str, joined_by: str) -> Column:
        if name in self._opened.shape.optional and not self.has(name):
            return F.lit(None).cast("string")
        key, kind = self._find(name)
        column = F.col(key)
        text = (
            F.array_join(column.cast("array<string>"), joined_by)
            if isinstance(kind, T.ArrayType)
            else column.cast("string")
        )
        self._reject(F.octet_length(text) > LONGEST_TEXT, f"a {name} is longer than {LONGEST_TEXT:,} bytes")
        return text

    def text(self, name: str, joined_by: str = " ") -> None:
        self._chosen[name] = self._text(name, joined_by)

    def prose(self, name: str) -> None:
        self._chosen[name] = values.prose(self._text(name, " "))

    def allow_by(self, rules: RuleOptions) -> None:
        def text_of(name: str) -> Column:
            if not self.has(name):
                raise InputError(f"{self._opened.label}: has no column {name!r}, which the rules name")
            return self._chosen[name].cast("string") if name in self._chosen else self._text(name, "|")

        self._chosen[IS_ALLOWED] = rules.allows(text_of)

    def year(self, name: str) -> None:
        digits = F.regexp_extract(self._text(name, " "), r"\d{4}", 0)
        self._chosen[name] = F.when(digits != "", digits.cast("int"))

    def _as_number(self, key: str) -> Column:
        if isinstance(self._types[key], T.StringType):
            return values.number(key, self._opened.source.decimal)
        return F.expr(f"try_cast({key} AS double)")

    def number(self, name: str, may_be_negative: bool) -> None:
        key, kind = self._find(name)
        text, number = F.col(key).cast("string"), self._as_number(key)
        self._chosen[name] = number
        if isinstance(kind, T.StringType) and not self._opened.source.decimal:
            is_unclear = values.may_group_thousands(text, self._delimiter, not may_be_negative)
            self._doubt(is_unclear, text, f'is a {name} that may or may not be in thousands; set decimal to "." or ","')
        self._reject(F.col(key).isNull(), f"a row has no {name}")
        self._reject(number.isNull() | (F.abs(number) > _LARGEST_NUMBER), f"a {name} is not a number: ", text)
        if not may_be_negative:
            self._reject(number < 0, f"an amount cannot be negative, but a {name} is ", text)

    def time(self, name: str) -> None:
        """As seconds since 1970."""
        key, kind = self._find(name)
        text = F.col(key).cast("string")
        if isinstance(kind, T.DateType | T.TimestampType | T.TimestampNTZType):
            self._chosen[name] = F.col(key).cast("timestamp").cast("double")
            return
        self._frame, time, is_unclear = as_seconds(self._frame, text, self._as_number(key), self._opened.source.dates)
        self._chosen[name] = time
        self._doubt(is_unclear, text, "has its day or its month first; set dates to day_first or month_first")
        self._reject(time.isNull() & (F.trim(text) != ""), f"a {name} is neither a number nor a date: ", text)

    def _whole_record(self) -> Column:
        """As near to its line as can be, to find that by."""
        fields = F.concat_ws(self._delimiter or ",", *(F.coalesce(key, F.lit("")) for key in self._keys))
        return fields if self._delimiter else F.lit(None).cast("string")

    def _record(self, fields: Column) -> Column:
        return (F.coalesce(MALFORMED, fields) if MALFORMED in self._frame.columns else fields).substr(1, _KEPT)

    def checked(self, until: float | None) -> Checked:
        """Rows that are wholly empty, as spreadsheets leave behind, are passed over, as are those from `until` on."""
        rows = self._frame.where(F.coalesce(*(F.when(raw.isNotNull(), True) for raw in self._raw), F.lit(False)))
        nothing = F.lit(None).cast("string")
        doubt, file = F.coalesce(*self._doubts, nothing), F.col(FILE) if FILE in rows.columns else nothing
        reason = F.coalesce(doubt, *self._faults)
        if until is not None and "timestamp" in self._chosen:
            rows = rows.where(F.coalesce(self._chosen["timestamp"] < until, F.lit(True)) | doubt.isNotNull())
        # Only the columns that are read go into `rejected`, as the others may be private.
        read = F.to_json(F.struct(*(F.col(key).cast("string").alias(name) for name, key in self._found.items())))
        traced = rows.select(
            file.alias("file"), reason.alias("reason"), self._record(read).alias("record"),
            self._record(self._whole_record()).alias("whole"), doubt.isNotNull().alias("doubt"),
            self._chosen.get("item_id", nothing).alias("item_id"),
        )  # fmt: skip
        typed = rows.select(*(own.alias(name) for name, own in self._chosen.items()), reason.isNull().alias("usable"))
        return Checked.of(self._opened, typed, traced)
