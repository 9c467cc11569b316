"""Opening one input, whatever its form, as a table with the user's own columns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from plotrec.errors import InputError, MissingInputError
from plotrec.ingest.lines import TextFile
from plotrec.ingest.names import SHAPES, Shape
from plotrec.ingest.source import Source
from plotrec.ingest.text_files import read_delimited, read_json_lines, with_file
from plotrec.spark.files import Entry, Location

CATALOG_PREFIX = "table:"
_COMPRESSIONS = ("gz", "bz2", "deflate")
_FORMATS = {"parquet": "parquet", "pq": "parquet", "json": "json", "jsonl": "json", "ndjson": "json"}
_FORMATS |= dict.fromkeys(("csv", "tsv", "tab", "txt", "dat", "data", "item", "base", "test"), "csv")
_FILE_FAULTS = (
    "Unescaped quote",
    "TextParsingException",
    "FAILED_READ_FILE",
    "CANNOT_READ_FILE_FOOTER",
    "CANNOT_MERGE",
    "ZipException",
    "EOFException: Unexpected end",
)


@dataclass(frozen=True)
class Opened:
    name: str
    source: Source
    frame: DataFrame
    """If it comes from files it also has `text_files.FILE`, and from text files `text_files.MALFORMED`."""
    text_files: list[TextFile] = field(default_factory=list)

    @property
    def label(self) -> str:
        """How messages name the input."""
        return f"{self.name} {self.source.path}"

    @property
    def shape(self) -> Shape:
        return SHAPES[self.name]

    def estimate_rows(self) -> int:
        return sum(file.lines for file in self.text_files) if self.text_files else self.frame.count()

    def proofread(self) -> None:
        for file in self.text_files:
            file.proofread(self.label)


@contextmanager
def blaming(label: str, *proofreaders: Callable[[], None]) -> Iterator[None]:
    """Turn Spark's failure to read a file into one line about that input."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        if fault := next((line for line in str(error).splitlines() if any(map(line.count, _FILE_FAULTS))), None):
            for proofread in proofreaders:  # unlike Spark, they know the line
                proofread()
            raise InputError(f"{label}: {fault.rpartition('Exception: ')[2].strip()[:300]}") from error
        raise


def _is_hidden(location: Location) -> bool:
    return location.name[0] in "._"


def _is_delta(entry: Entry) -> bool:
    return entry.is_folder and (entry.location / "_delta_log").is_folder()


def _files_in(entry: Entry) -> list[Entry]:
    if not entry.is_folder:
        return [entry]
    return [file for child in entry.location.entries() if not _is_hidden(child.location) for file in _files_in(child)]


def _matches(spark: SparkSession, path: str) -> list[Entry]:
    given = Location.of(spark, path)
    return [match for match in given.matches() if match.location == given or not _is_hidden(match.location)]


def files_of(spark: SparkSession, path: str) -> list[Entry]:
    """With their sizes and times. A table has none, as it brings its own snapshot."""
    matches = [] if path.startswith(CATALOG_PREFIX) else _matches(spark, path)
    return [file for match in matches if not _is_delta(match) for file in _files_in(match)]


def _format_of(label: str, files: list[Location]) -> str:
    formats = {}
    for file in files:
        ending = next(part for part in reversed(file.name.lower().split(".")) if part not in _COMPRESSIONS)
        if ending in ("xls", "xlsx", "ods", "numbers"):
            raise InputError(f"{label}: {file.name} is a workbook; save the sheet as CSV")
        formats[_FORMATS.get(ending)] = file.name
    if None in formats:
        raise InputError(f"{label}: cannot tell the format of {formats[None]}; set format to csv, json or parquet")
    if len(formats) > 1:
        raise InputError(f"{label}: has files of several formats ({', '.join(formats.values())}); use a glob")
    return str(next(iter(formats)))


def open_source(spark: SparkSession, name: str, source: Source) -> Opened:
    assert source.path
    label, shape = f"{name} {source.path}", SHAPES[name]
    if unknown := [column for column in source.columns if column not in shape.required + shape.optional]:
        known = ", ".join(shape.required + shape.optional)
        raise InputError(f"setting {name}.columns: there is no column {unknown[0]!r}; choose from {known}")
    if source.path.startswith(CATALOG_PREFIX):
        try:
            return Opened(name, source, spark.read.table(source.path.removeprefix(CATALOG_PREFIX)).select("*"))
        except PySparkException as error:
            raise MissingInputError(f"{label}: {str(error).splitlines()[0]}") from None

    matches = _matches(spark, source.path)
    if any(map(_is_delta, matches)):
        if len(matches) > 1:
            raise InputError(f"{label}: matches a Delta table among other paths; name one table")
        return Opened(name, source, spark.read.format("delta").load(matches[0].location.uri))
    files = [file.location for match in matches for file in _files_in(match)]
    if not files:
        raise MissingInputError(f"{label}: {'the folder is empty' if matches else 'no such file'}")

    with blaming(label):
        match source.format or _format_of(label, files):
            case "parquet":
                # A single folder is read as such, so that its key=value subfolders become columns.
                paths = [path.literal for path in ([matches[0].location] if len(matches) == 1 else files)]
                return Opened(name, source, with_file(spark.read.parquet(*paths, mergeSchema=True)))
            case "json":
                return Opened(name, source, *read_json_lines(label, files, source))
            case _:
                return Opened(name, source, *read_delimited(label, files, source, shape))
