"""MovieLens's lists of films, which have no plots, and mostly no header."""

import re

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.ingest.layouts import Layout

_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical "
    "Mystery Romance Sci-Fi Thriller War Western"
).split()


def _as_items(movies: DataFrame) -> DataFrame:
    year = F.regexp_extract("title", r"\((\d{4})\)\s*$", 1)
    return movies.withColumns({"plot": F.lit(None).cast("string"), "year": year})


def _genre_flags_as_items(movies: DataFrame) -> DataFrame:
    genres = F.concat_ws("|", *(F.when(F.col(genre) == "1", genre) for genre in _GENRES[1:]))
    return _as_items(movies.withColumn("genres", genres))


_MOVIES, _FLAGGED = ("item_id", "title", "genres"), ("item_id", "title", "a", "b", "c", *_GENRES)
_BY_FIRST_LINE = {
    r"\d+::.* \(\d{4}\)::[\w|' ()-]*": Layout("::", _MOVIES, may_be_quoted=False, finish=_as_items),  # movies.dat
    r"\d+(\|[^|]*){4}(\|[01]){19}": Layout("|", _FLAGGED, may_be_quoted=False, finish=_genre_flags_as_items),  # u.item
    "movieId,title,genres": Layout(",", _MOVIES, ("movieId",), finish=_as_items),  # movies.csv
}


def recognise(first_line: str) -> Layout | None:
    return next((layout for pattern, layout in _BY_FIRST_LINE.items() if re.fullmatch(pattern, first_line)), None)
