"""Going through a text file on the driver, to name the line where something is wrong. Spark does not count lines."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from plotrec.errors import InputError
from plotrec.spark.files import Location

LONGEST_FIELD = 16_000_000
_UNREADABLE = "\udc80"
codecs.register_error("plotrec.mark", lambda error: (_UNREADABLE, error.end))


def _gist(text: str) -> str:
    return re.sub(r'["\s\ufeff]', "", text)


@dataclass(frozen=True)
class TextFile:
    location: Location
    lines: int
    lines_with_odd_quotes: int
    encoding: str = "utf-8"
    delimiter: str | None = None
    is_quoted: bool = False

    def read(self) -> Iterator[str]:
        with TemporaryDirectory() as scratch, pa.input_stream(self.location.local_copy(Path(scratch))) as stream:
            yield from io.TextIOWrapper(stream, self.encoding, "plotrec.mark", newline="")

    def _first(self, is_wanted: Callable[[str], bool]) -> int | None:
        return next((number for number, line in enumerate(self.read(), 1) if is_wanted(line)), None)

    def line_of(self, record: str) -> int | None:
        """Where a record starts, given its fields joined by the delimiter, and perhaps cut short."""
        start = _gist(record.splitlines()[0]) if record else ""
        return self._first(lambda line: _gist(line) == start) or self._first(lambda line: _gist(line).startswith(start))

    def refusal(self, label: str, line: int | None, cause: str) -> InputError:
        where = [self.location.name] * (not label.endswith(self.location.name)) + [f"line {line}"] * bool(line)
        return InputError(f"{', '.join([label, *where])}: {cause}")

    def proofread(self, label: str) -> None:
        """Refuse what Spark would pass over: bytes that are not of the encoding, and quotes that do not pair up."""

        def decoded() -> Iterator[str]:
            for number, line in enumerate(self.read(), 1):
                if _UNREADABLE in line:
                    cause = f"is not {self.encoding}; set encoding, or save the whole file as UTF-8"
                    raise self.refusal(label, number, cause)
                yield line.replace(self.delimiter, "\0") if self.delimiter and self.is_quoted else ""

        csv.field_size_limit(LONGEST_FIELD)
        reader, start = csv.reader(decoded(), delimiter="\0", skipinitialspace=True, strict=True), 1
        try:
            for _ in reader:
                start = reader.line_num + 1
        except csv.Error as error:
            fault = "has a stray quote" if "expected after" in str(error) else "is never closed"
            raise self.refusal(label, start, f"a quoted field {fault}; mend it, or set quoted=false") from None
