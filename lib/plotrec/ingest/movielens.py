"""MovieLens's own files, most of which have no header."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical "
    "Mystery Romance Sci-Fi Thriller War Western"
).split()


def _as_items(movies: DataFrame) -> DataFrame:
    """MovieLens has no plots, and gives the year in the title."""
    year = F.regexp_extract("title", r"\((\d{4})\)\s*$", 1)
    return movies.withColumns({"plot": F.lit(None).cast("string"), "year": year})


def _genre_flags_as_items(movies: DataFrame) -> DataFrame:
    genres = F.concat_ws("|", *(F.when(F.col(genre) == "1", genre) for genre in _GENRES[1:]))
    return _as_items(movies.withColumn("genres", genres))


@dataclass(frozen=True)
class Layout:
    first_line: str
    delimiter: str
    columns: tuple[str, ...]
    finish: Callable[[DataFrame], DataFrame] = lambda frame: frame
    has_header: bool = False


_RATINGS = ("user_id", "item_id", "rating", "timestamp")
_MOVIES = ("item_id", "title", "genres")
_LAYOUTS = (
    Layout(r"\d+::\d+::[\d.]+::\d+", "::", _RATINGS),  # ratings.dat
    Layout(r"\d+\t\d+\t\d\t\d+", "\t", _RATINGS),  # u.data
    Layout(r"\d+::.* \(\d{4}\)::[\w|' ()-]*", "::", _MOVIES, _as_items),  # movies.dat
    Layout(r"\d+(\|[^|]*){4}(\|[01]){19}", "|", ("item_id", "title", "a", "b", "c", *_GENRES), _genre_flags_as_items),
    Layout("movieId,title,genres", ",", _MOVIES, _as_items, has_header=True),  # movies.csv
)


def recognise(first_line: str) -> Layout | None:
    return next((layout for layout in _LAYOUTS if re.fullmatch(layout.first_line, first_line)), None)
