"""Where a delimited file's header is, if it has one, and what parts its fields."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import DataFrame

from plotrec.errors import InputError
from plotrec.ingest.names import Shape
from plotrec.ingest.source import Source

MOST_COLUMNS, _MOST_TITLE_LINES = 2000, 20
_DELIMITERS = "\t;|,"  # a later one is likelier to be part of a name or a number
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_TIME = re.compile(r"\d{8,}|.*\d[-/.]\d+[-/.]\d.*")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    columns: tuple[str, ...]
    above: tuple[str, ...] = ()
    """The first field of each line before the first record: any title, then the header."""
    is_spaced: bool = False
    """The space after a delimiter belongs to no value, and least of all to an id."""
    may_be_quoted: bool = True
    finish: Callable[[DataFrame], DataFrame] | None = None


def _delimiter(line: str) -> str:
    if "::" in line:
        return "::"
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return sniffer.sniff(line, _DELIMITERS).delimiter
    except csv.Error:
        return " " if all(map(_NUMBER.fullmatch, line.split())) else ","


def _fields(line: str, delimiter: str) -> tuple[str, ...]:
    return tuple(next(csv.reader([line.replace(delimiter, "\0")], delimiter="\0", skipinitialspace=True)))


def _with_header(lines: list[str], delimiter: str) -> Layout:
    """The header is the last of these lines."""
    names, above = _fields(lines[-1], delimiter), tuple(_fields(line, delimiter)[0].strip() for line in lines)
    return Layout(delimiter, names, above, 0 < lines[-1].count(f"{delimiter} ") == len(names) - 1)


def _without_header(label: str, line: str, source: Source, shape: Shape) -> Layout:
    delimiter = source.delimiter or _delimiter(line)
    fields, usual = _fields(line, delimiter), shape.required + shape.optional
    names = tuple(f"column {number}" for number in range(1, len(fields) + 1))
    if not any(source.columns.values()):  # those that are only left out keep their places
        names = usual[: len(fields)]
        # A time where a rating should be, or the reverse, means that the order is another.
        pairs = [(name, value) for name, value in zip(names, fields, strict=False) if not name.endswith("_id")]
        is_usual = all((name == "timestamp") == bool(_TIME.fullmatch(value)) for name, value in pairs)
        if not (shape.may_lack_header and is_usual and len(shape.required) <= len(fields) <= len(usual)):
            example = ", ".join(f"{name} = {number}" for number, name in enumerate(shape.required, 1))
            cause = f"has no header, so give the positions of its {len(fields)} columns: columns = {{{example}}}"
            raise InputError(f"{label}, line 1: {cause}")
    return Layout(delimiter, names, is_spaced=0 < line.count(f"{delimiter} ") == len(fields) - 1)


def find_layout(label: str, lines: list[str], source: Source, shape: Shape) -> Layout:
    """From a file's first lines that are not blank."""
    lines = lines[: 1 + _MOST_TITLE_LINES]
    if max(map(lines[0].count, source.delimiter or _DELIMITERS)) >= MOST_COLUMNS:
        raise InputError(f"{label}, line 1: has more than {MOST_COLUMNS:,} columns")
    names = {column: name for column, name in source.columns.items() if isinstance(name, str)}
    best, most = None, 0
    for place, line in enumerate(lines if source.header is not False else []):
        if len(line) > 100 * MOST_COLUMNS:
            break
        for delimiter in [source.delimiter] if source.delimiter else (_delimiter(line[:4000]), " "):
            layout = _with_header(lines[: place + 1], delimiter)
            found = sum(bool(shape.positions(column, layout.columns, names)) for column in shape.required)
            # Any sentence has spaces, and some have a word such as "film".
            is_plausible = delimiter != " " or source.delimiter or (found == len(shape.required) > 1 and not place)
            if found > most and is_plausible and not any(map(_NUMBER.fullmatch, layout.columns[:1])):
                best, most = layout, found
        if best and most == len(shape.required):
            return best
    first = _with_header(lines[:1], source.delimiter or _delimiter(lines[0][:4000]))
    has_header = not any(map(_NUMBER.fullmatch, first.columns)) if source.header is None else source.header
    return (best if most > 1 and best else first) if has_header else _without_header(label, lines[0], source, shape)
