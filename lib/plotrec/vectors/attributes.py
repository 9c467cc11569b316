"""Genres, people, tags and years as sparse vectors, one space for each kind of fact."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import id_keys, offsets_of, positions
from plotrec.spark.driver import collect_table
from plotrec.vectors.space import COLUMN_KEYS, ItemVectors

ATTRIBUTES = "attributes"
"""What a model asks for to get all of these spaces, whose names start with it."""
PROMINENCE = f"{ATTRIBUTES}.prominence"
LISTED = ("genres", "director", "cast", "tags")
_PLACEHOLDERS = ("", "n/a", "na", "none", "null", "unknown", "\\n", "-", "(no genres listed)")
_YEAR_SPANS = (1, 3, 8, 24)
_MOST_IN_PAIRS = 8

Facts = tuple[np.ndarray, np.ndarray]
"""Rows of the items table, and the number of something that is true of each."""


def names_in(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """The rows and the names, from lists that are joined by `|`."""
    lists = pc.split_pattern(column.combine_chunks().fill_null(""), "|")
    names = pc.utf8_lower(pc.utf8_trim_whitespace(lists.flatten()))
    is_real = pc.invert(pc.is_in(names, pa.array(_PLACEHOLDERS)))
    return pc.list_parent_indices(lists).filter(is_real).to_numpy(), names.filter(is_real)


def _listed(column: pa.ChunkedArray) -> tuple[Facts, np.ndarray]:
    """With a hash of each number's name."""
    rows, names = names_in(column)
    distinct = pc.unique(names).sort()
    return (rows, positions(names, distinct)), id_keys(distinct)


def _bands(values: np.ndarray, spans: tuple[float, ...]) -> list[Facts]:
    """Overlapping bands of several widths, so that the nearer two numbers are, the more bands they share."""
    rows = np.flatnonzero(~np.isnan(values))
    return [(rows, np.floor(values[rows] / span + shift).astype(np.int64)) for span in spans for shift in (0, 0.5)]


def _both(first: Facts, second: Facts) -> Facts:
    """A fact for each two that are true of one row. Both list their rows in ascending order."""
    first, second = (
        (rows[few], numbers[few].astype(np.int64))
        for rows, numbers in (first, second)
        for few in [np.arange(len(rows)) - np.searchsorted(rows, rows) < _MOST_IN_PAIRS]
    )
    starts = np.searchsorted(second[0], first[0])
    counts = np.searchsorted(second[0], first[0], "right") - starts
    partners = np.arange(counts.sum()) + np.repeat(starts - offsets_of(counts)[:-1], counts)
    return np.repeat(first[0], counts), np.repeat(first[1], counts) << 32 | second[1][partners]


def _matrix(kinds: list[Facts], size: int) -> scipy.sparse.csr_array:
    """1 for each fact that is true."""
    parts = []
    for rows, numbers in kinds:
        distinct, columns = np.unique(numbers, return_inverse=True)
        parts.append(scipy.sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (size, len(distinct))))
    return scipy.sparse.hstack(parts, "csr").astype(np.float32)


def attribute_spaces(items: DataFrame, ids: pa.Array) -> dict[str, ItemVectors]:
    """The spaces that any item is in."""
    table = collect_table(items.select("item_id", "year", *LISTED, F.length(F.trim("plot")).alias("length")))
    table = table.sort_by("item_id")
    size, listed = len(table), {name: _listed(table[name]) for name in LISTED}
    lists, keys = {name: facts for name, (facts, _) in listed.items()}, {name: own for name, (_, own) in listed.items()}
    years, lengths = (table[name].to_numpy().astype(float) for name in ("year", "length"))
    kinds = {name: [facts] for name, facts in lists.items()} | {"year": _bands(years, _YEAR_SPANS)}
    keys["year"] = np.concatenate([np.unique(bands) << 8 | at for at, (_, bands) in enumerate(kinds["year"])]).astype(
        np.uint64
    )
    kinds["genre_pairs"] = [_both(lists["genres"], lists["genres"])]
    kinds["genre_eras"] = [_both(lists["genres"], era) for era in _bands(years, _YEAR_SPANS[2:])]
    matrices = {name: _matrix(facts, size) for name, facts in kinds.items()}

    # A long plot and people with many other films both go with a large audience.
    credits = [matrices[name] @ (matrices[name].sum(axis=0) - 1) for name in ("director", "cast")]
    signs = [np.log2(np.maximum(lengths, 1)), *(np.log2(1 + count) for count in credits if count.any())]
    matrices["prominence"] = _matrix([band for sign in signs for band in _bands(sign, (1, 3))], size)

    places = positions(table["item_id"].combine_chunks(), ids).astype(np.int64)
    spaces = {name: ItemVectors.with_direction("cosine", places, matrix) for name, matrix in matrices.items()}
    spaces |= {name: replace(spaces[name], parts={COLUMN_KEYS: own}) for name, own in keys.items()}
    return {f"{ATTRIBUTES}.{name}": space for name, space in spaces.items() if len(space.items)}
