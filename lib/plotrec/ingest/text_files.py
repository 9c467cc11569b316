"""Delimited text and JSON Lines, read with every value as a string so that ids stay exactly as written."""

from collections import defaultdict
from dataclasses import replace
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from plotrec.errors import InputError, MissingInputError
from plotrec.ingest import movielens
from plotrec.ingest.encodings import java_name, survey
from plotrec.ingest.layouts import Layout, find_layout
from plotrec.ingest.lines import LONGEST_FIELD, TextFile
from plotrec.ingest.names import Shape
from plotrec.ingest.source import Source
from plotrec.spark.files import Location

MALFORMED = "_malformed_record"
"""The raw record, where that could not be parsed."""
FILE = "_source_file"


def with_file(frame: DataFrame) -> DataFrame:
    return frame.withColumn(FILE, F.col("_metadata.file_path"))


def _joined(frames: list[DataFrame]) -> DataFrame:
    return reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), frames)


def read_json_lines(label: str, locations: list[Location], source: Source) -> tuple[DataFrame, list[TextFile]]:
    files, frames = [file for file, _ in survey(label, locations, source.encoding)], []
    if not files:
        raise MissingInputError(f"{label}: is empty")
    for encoding in dict.fromkeys(file.encoding for file in files):
        alike = [file for file in files if file.encoding == encoding]
        if encoding.startswith(("utf-16", "utf-32")):
            raise alike[0].refusal(label, None, f"JSON Lines cannot be {encoding}; save it as UTF-8")
        reader = locations[0].spark.read.options(primitivesAsString=True, columnNameOfCorruptRecord=MALFORMED)
        frame = reader.json([file.location.literal for file in alike], encoding=java_name(label, alike[0]))
        if frame.columns == [MALFORMED]:
            raise InputError(f"{label}: is not JSON Lines, which has one object on each line")
        frames.append(with_file(frame))
    return _joined(frames), files


def _read_alike(label: str, files: list[TextFile], layout: Layout) -> DataFrame:
    quoted, is_utf8, has_title = files[0].is_quoted, files[0].encoding == "utf-8", len(layout.above) > 1
    for file in files:
        if not is_utf8 or (quoted and file.lines_with_odd_quotes % 2):
            file.proofread(label)
    names = [f"_{position}" for position in range(len(layout.columns))]
    reader = files[0].location.spark.read.option("columnPruning", False)
    frame = reader.csv(
        [file.location.literal for file in files],
        StructType([StructField(name, StringType()) for name in [*names, MALFORMED]]),
        sep=layout.delimiter,
        encoding=java_name(label, files[0]),
        header=len(layout.above) == 1,
        ignoreLeadingWhiteSpace=layout.is_spaced,
        quote='"' if quoted else "",
        escape='"' if quoted else "\0",
        unescapedQuoteHandling="RAISE_ERROR",
        maxCharsPerColumn=LONGEST_FIELD,
        columnNameOfCorruptRecord=MALFORMED,
        # Allowing for newlines in fields limits a file to one task, so only files that may have them pay for it.
        multiLine=has_title or not is_utf8 or (quoted and any(file.lines_with_odd_quotes for file in files)),
    )
    frame = with_file(frame)
    if has_title:  # Spark can skip one line only. Blank lines may or may not count, hence the look at the content.
        is_early = F.monotonically_increasing_id() < 2 * len(layout.above)
        frame = frame.where(~(is_early & F.coalesce(F.btrim("_0", F.lit(' "\ufeff')), F.lit("")).isin(*layout.above)))
    frame = frame.toDF(*layout.columns, MALFORMED, FILE)
    return layout.finish(frame) if layout.finish else frame


def read_delimited(
    label: str, locations: list[Location], source: Source, shape: Shape
) -> tuple[DataFrame, list[TextFile]]:
    # Spark would apply the first file's header to all, whatever order the others have their columns in.
    alike = defaultdict(list)
    for file, head in survey(label, locations, source.encoding):
        if lines := [line for line in head.replace("\r", "\n").split("\n") if line.strip()]:
            known = None if source.columns else movielens.recognise(lines[0])
            layout = known or find_layout(label, lines, source, shape)
            file = replace(file, delimiter=layout.delimiter, is_quoted=source.quoted and layout.may_be_quoted)
            alike[layout, file.encoding, file.location if len(layout.above) > 1 else None].append(file)
    if not alike:
        raise MissingInputError(f"{label}: is empty")
    if len(kinds := {tuple(sorted(layout.columns)): files[0] for (layout, *_), files in alike.items()}) > 1:
        first, other, *_ = (file.location.name for file in kinds.values())
        raise InputError(f"{label}: its files do not all have the same columns; compare {first} to {other}")
    frames = [_read_alike(label, files, layout) for (layout, *_), files in alike.items()]
    return _joined(frames), [file for files in alike.values() for file in files]
