"""Delimited text and JSON Lines, read with every value as a string so that ids stay exactly as written."""

import csv
from collections import defaultdict
from functools import reduce

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from plotrec.errors import InputError, MissingInputError
from plotrec.ingest import movielens
from plotrec.spark.files import Location

MALFORMED = "_malformed_record"
_DELIMITERS = ("::", "\t", ",", ";", "|")
_HEADER_BYTES = 1 << 16
_REPLACEMENT = "\ufffd"


def _survey(files: list[Location]) -> Row:
    """One quick pass over the raw lines, to find what Spark's parsers would pass over in silence."""
    line = F.col("value")
    odd_quotes = (F.octet_length(line) - F.octet_length(F.replace(line, F.lit('"')))) % 2
    # `rlike` sees the line after decoding, which replaces bad bytes; `contains` sees the bytes themselves.
    not_utf8 = line.rlike(_REPLACEMENT) & ~line.contains(_REPLACEMENT)
    lines = files[0].spark.read.text([file.literal for file in files])
    return lines.agg(
        F.count("*").alias("lines"),
        F.sum(odd_quotes).alias("odd_quotes"),
        F.first(F.when(not_utf8, line.substr(1, 40).cast("binary")), ignorenulls=True).alias("not_utf8"),
    ).collect()[0]


def _require_utf8(label: str, survey: Row) -> None:
    if survey.not_utf8:
        start = bytes(survey.not_utf8).decode(errors="replace")
        raise InputError(f"{label}: the line that starts {start!r} is not UTF-8; set encoding, such as windows-1252")


def read_json_lines(label: str, files: list[Location], encoding: str | None) -> tuple[DataFrame, int]:
    survey = _survey(files)
    if not encoding:
        _require_utf8(label, survey)
    reader = files[0].spark.read.options(primitivesAsString=True, columnNameOfCorruptRecord=MALFORMED)
    frame = reader.json([file.literal for file in files], encoding=encoding)
    if frame.columns == [MALFORMED]:
        raise InputError(f"{label}: is not JSON Lines, which has one object on each line")
    return frame, survey.lines


def _header_layout(first_line: str, delimiter: str | None) -> movielens.Layout:
    delimiter = delimiter or next((mark for mark in _DELIMITERS if mark in first_line), ",")
    names = (
        next(csv.reader([first_line], delimiter=delimiter, skipinitialspace=True))
        if len(delimiter) == 1
        else first_line.split(delimiter)
    )
    return movielens.Layout(first_line, delimiter, tuple(names), has_header=True)


def _read_alike(
    label: str, files: list[Location], layout: movielens.Layout, quoted: bool, encoding: str | None
) -> tuple[DataFrame, int]:
    survey, quoted = _survey(files), quoted and layout.has_header
    if not layout.has_header and survey.not_utf8:
        encoding = encoding or "ISO-8859-1"  # MovieLens before 10M
    elif not encoding:
        _require_utf8(label, survey)
        if quoted and survey.odd_quotes % 2:
            raise InputError(f"{label}: a double quote is never closed; close it, or set quoted=false")
    # "a, b" in the header means that the space after a delimiter belongs to no value, and least of all to an id.
    is_spaced = layout.has_header and 0 < layout.first_line.count(f"{layout.delimiter} ") == len(layout.columns) - 1
    names = [f"_{position}" for position in range(len(layout.columns))]
    frame = (
        files[0]
        .spark.read.option("columnPruning", False)
        .csv(
            [file.literal for file in files],
            StructType([StructField(name, StringType()) for name in [*names, MALFORMED]]),
            sep=layout.delimiter,
            encoding=encoding,
            header=layout.has_header,
            ignoreLeadingWhiteSpace=is_spaced,
            quote='"' if quoted else "",
            escape='"' if quoted else "\0",
            unescapedQuoteHandling="RAISE_ERROR",
            columnNameOfCorruptRecord=MALFORMED,
            # Allowing for newlines in fields limits a file to one task, so only files that may have them pay for it.
            multiLine=bool(encoding or (quoted and survey.odd_quotes)),
        )
    )
    return layout.finish(frame.toDF(*layout.columns, MALFORMED)), survey.lines


def read_delimited(
    label: str, files: list[Location], delimiter: str | None, quoted: bool, encoding: str | None
) -> tuple[DataFrame, int]:
    # Spark would apply the first file's header to all, whatever order the others have their columns in.
    alike = defaultdict(list)
    for file in files:
        head = file.read_bytes(_HEADER_BYTES).decode(encoding or "utf-8", "replace").removeprefix("\ufeff")
        if first_line := next((line for line in head.splitlines() if line.strip()), None):
            alike[movielens.recognise(first_line) or _header_layout(first_line, delimiter)].append(file)
    if not alike:
        raise MissingInputError(f"{label}: is empty")
    if len({tuple(sorted(layout.columns)) for layout in alike}) > 1:
        first, other = (group[0].name for group in list(alike.values())[:: len(alike) - 1])
        raise InputError(f"{label}: its files do not all have the same columns; compare {first} to {other}")
    frames, lines = zip(
        *(_read_alike(label, group, layout, quoted, encoding) for layout, group in alike.items()), strict=True
    )
    return reduce(lambda left, right: left.unionByName(right), frames), sum(lines)
