"""The settings that every input has."""

import codecs
from typing import Annotated, Literal

from pydantic import Field, field_validator

from plotrec.options import Options


class Source(Options):
    path: str | None = None
    """A file, folder, glob or Delta table on any Hadoop file system, or `table:NAME` for a catalog table. `{date}` or
    `{date:%Y/%m/%d}` stands for the run's `date`."""
    columns: dict[str, str | Annotated[int, Field(ge=1)]] = {}
    """Your name for a column, or its position from 1, as in `{item_id = "sku", plot = 3}`. `""` leaves one out."""
    format: Literal["csv", "json", "parquet"] | None = None
    """Unset: told by the file names. `csv` covers every delimited file, and `json` is JSON Lines."""
    delimiter: str | None = Field(None, min_length=1)
    """Unset: `::`, tab, semicolon, `|`, comma or space, as the header has it."""
    quoted: bool = True
    """Double quotes enclose fields. Turn it off for a file in which they are ordinary characters."""
    header: bool | None = None
    """Whether a delimited file has one. Unset: it has none if its first line has a number and no column's name."""
    encoding: str | None = None
    """Of a text file. Unset: detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark; the other then groups thousands. Unset: either, and a number like `1,234` stops the run."""
    dates: Literal["day_first", "month_first"] | None = None
    """How to read `01/02/2020`. Unset: as the input's other dates show."""
    max_rejected: float = Field(0.01, ge=0, lt=1)
    """The run stops if a larger share of the rows is unusable."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding) and encoding
        except LookupError as error:
            raise ValueError(error) from None
