"""Opening one input, whatever its form, as a table with the user's own columns."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from py4j.protocol import Py4JJavaError
from pydantic import Field, field_validator
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from plotrec.errors import InputError, MissingInputError
from plotrec.ingest.text_files import read_delimited, read_json_lines
from plotrec.options import Options
from plotrec.spark.files import Location

_CATALOG_PREFIX = "table:"
_COMPRESSIONS = ("gz", "bz2", "deflate")
_FORMATS = {"parquet": "parquet", "pq": "parquet", "json": "json", "jsonl": "json", "ndjson": "json"}
_FORMATS |= dict.fromkeys(("csv", "tsv", "tab", "txt", "dat", "data", "item", "base", "test"), "csv")
_FILE_FAULTS = (
    "TextParsingException",
    "FAILED_READ_FILE",
    "CANNOT_READ_FILE_FOOTER",
    "CANNOT_MERGE",
    "ZipException",
    "EOFException: Unexpected end",
)


class Source(Options):
    path: str | None = None
    """A file, folder, glob or Delta table on any Hadoop file system, or `table:NAME` for a catalog table."""
    format: Literal["csv", "json", "parquet"] | None = None
    """Unset: told by the file names. `csv` covers every delimited file, and `json` is JSON Lines."""
    delimiter: str | None = Field(None, min_length=1)
    """Unset: the first of `::`, tab, comma, semicolon and `|` that the first line has."""
    quoted: bool = True
    """Double quotes enclose fields. Turn it off for a file in which they are ordinary characters."""
    encoding: str | None = None
    """Of a text file. Unset: UTF-8."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding) and encoding
        except LookupError as error:
            raise ValueError(error) from None


@dataclass(frozen=True)
class Opened:
    label: str
    """How messages name the input."""
    frame: DataFrame
    """For a text file it also has `text_files.MALFORMED`: the raw record, where that could not be parsed."""
    lines: int | None = None

    def estimate_rows(self) -> int:
        return self.frame.count() if self.lines is None else self.lines


@contextmanager
def blaming(label: str) -> Iterator[None]:
    """Turn Spark's failure to read a file into one line about that input."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        lines = str(error).splitlines()
        if any("Unescaped quote" in line for line in lines):
            raise InputError(f"{label}: a quoted field has a stray quote; double it, or set quoted=false") from error
        if fault := next((line for line in lines if any(sign in line for sign in _FILE_FAULTS)), None):
            raise InputError(f"{label}: {fault.rpartition('Exception: ')[2].strip()[:300]}") from error
        raise


def _files_in(location: Location) -> list[Location]:
    if not location.is_folder():
        return [location]
    return [file for child in location.children() if child.name[0] not in "._" for file in _files_in(child)]


def _format_of(label: str, files: list[Location]) -> str:
    formats = {}
    for file in files:
        ending = next(part for part in reversed(file.name.lower().split(".")) if part not in _COMPRESSIONS)
        formats[_FORMATS.get(ending)] = file.name
    if None in formats:
        raise InputError(f"{label}: cannot tell the format of {formats[None]}; set format to csv, json or parquet")
    if len(formats) > 1:
        raise InputError(f"{label}: has files of several formats ({', '.join(formats.values())}); use a glob")
    return str(next(iter(formats)))


def open_source(spark: SparkSession, name: str, source: Source) -> Opened:
    assert source.path
    label = f"{name} {source.path}"
    if source.path.startswith(_CATALOG_PREFIX):
        try:
            table = spark.read.table(source.path.removeprefix(_CATALOG_PREFIX))
            return Opened(label, table.select("*"))
        except PySparkException as error:
            raise MissingInputError(f"{label}: {str(error).splitlines()[0]}") from None

    given = Location.of(spark, source.path)
    matches = [match for match in given.matches() if match == given or match.name[0] not in "._"]
    if any((match / "_delta_log").is_folder() for match in matches if match.is_folder()):
        if len(matches) > 1:
            raise InputError(f"{label}: matches a Delta table among other paths; name one table")
        return Opened(label, spark.read.format("delta").load(matches[0].uri))
    files = [file for match in matches for file in _files_in(match)]
    if not files:
        raise MissingInputError(f"{label}: {'the folder is empty' if matches else 'no such file'}")

    with blaming(label):
        match source.format or _format_of(label, files):
            case "parquet":
                # A single folder is read as such, so that its key=value subfolders become columns.
                paths = matches if len(matches) == 1 else files
                return Opened(label, spark.read.parquet(*(path.literal for path in paths), mergeSchema=True))
            case "json":
                return Opened(label, *read_json_lines(label, files, source.encoding))
            case _:
                return Opened(label, *read_delimited(label, files, source.delimiter, source.quoted, source.encoding))
