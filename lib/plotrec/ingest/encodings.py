"""One quick pass over the raw lines of text files, for their lengths, quotes and encodings."""

import codecs
from dataclasses import replace
from urllib.parse import unquote

import chardet
from pyspark.sql import functions as F

from plotrec.errors import InputError
from plotrec.ingest.lines import TextFile
from plotrec.spark.files import Location

HEAD_BYTES = 1 << 18
_REPLACEMENT = "\ufffd"
_SAMPLED_LINES = 2000
_SURE, _COMMON = 0.15, ("Windows-1252", "Windows-1251", "GB18030")
_VALID_BY_CHANCE = 0.2
"""At most this share of another encoding's lines looks like UTF-8."""


def location_of(near: Location, file_path: str) -> Location:
    """From a row's `_metadata.file_path`."""
    return Location.of(near.spark, unquote(file_path))


def _detected(label: str, file: TextFile, head: bytes) -> str:
    sample = head
    if b"\0" not in head:  # with it, the file is UTF-16 or no text, and Spark's lines mean nothing
        line = F.col("value")
        beyond_ascii = file.location.spark.read.text(file.location.literal).where(line.rlike(r"[^\x00-\x7f]"))
        lines = [bytes(row[0]) for row in beyond_ascii.select(line.cast("binary")).limit(_SAMPLED_LINES).collect()]
        if sum(own == own.decode(errors="ignore").encode() for own in lines) > _VALID_BY_CHANCE * len(lines):
            file.proofread(label)
        sample = b"\n".join(lines)
    guesses = chardet.detect_all(sample, ignore_threshold=True, prefer_superset=True)
    # A few accents fit many encodings about equally, so a rare one needs real evidence, and only the commonest none.
    best = next((own for own in guesses if own["confidence"] >= _SURE or own["encoding"] in _COMMON), guesses[0])
    if not best["encoding"]:
        raise file.refusal(label, None, "is not text; if it is compressed, its name must end in .gz or .bz2")
    if best["confidence"] < _SURE and best["encoding"] != _COMMON[0]:
        file.proofread(label)
    return best["encoding"]


def survey(label: str, files: list[Location], encoding: str | None) -> list[tuple[TextFile, str]]:
    """The files that have lines, each with its start."""
    line, spark = F.col("value"), files[0].spark
    odd_quotes = (F.octet_length(line) - F.octet_length(F.replace(line, F.lit('"')))) % 2
    # `rlike` sees the line after decoding, which replaces bad bytes; `contains` sees the bytes themselves.
    not_utf8 = line.rlike(_REPLACEMENT) & ~line.contains(_REPLACEMENT)
    heads = {file: file.read_bytes(HEAD_BYTES) for file in files}
    for location, head in heads.items():
        if len(head) == HEAD_BYTES and b"\n" not in head and b"\r" not in head:
            raise InputError(f"{label}: the first line of {location.name} is longer than {HEAD_BYTES:,} bytes")
    totals = F.count("*"), F.sum(odd_quotes), F.max(not_utf8)
    found = []
    lines = spark.read.text([file.literal for file in files]).select("value", "_metadata.file_path")
    for path, count, odd, is_other in sorted(lines.groupBy("file_path").agg(*totals).collect()):
        file = TextFile(location_of(files[0], path), count, odd)
        head = heads[file.location]
        name = encoding or (_detected(label, file, head) if is_other or b"\0" in head[:4] else "utf-8")
        file = replace(file, encoding=codecs.lookup(name).name.removesuffix("-sig"))
        if is_other and file.encoding == "utf-8":
            file.proofread(label)
        found.append((file, head.decode(file.encoding, "replace").removeprefix("\ufeff")))
    return found


def java_name(label: str, file: TextFile) -> str:
    name = file.encoding.replace("-le", "le").replace("-be", "be").replace("mac-", "mac").replace("euc_", "euc-")
    if not file.location.spark.sparkContext._jvm.java.nio.charset.Charset.isSupported(name):  # type: ignore[union-attr]
        raise file.refusal(label, None, f"Java cannot read {file.encoding}; save it as UTF-8")
    return name
