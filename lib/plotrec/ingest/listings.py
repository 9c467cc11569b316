"""Telling which items are listings of one film."""

import numpy as np
import scipy.sparse
from pyspark.sql import Column
from pyspark.sql import functions as F
from scipy.sparse.csgraph import connected_components

_SIGNS = {"same_plot": ("title", "plot"), "same_credits": ("title", "year", "director")}
SIGNS = list(_SIGNS)


def signs() -> list[Column]:
    """Hashes that are 0 where a part is missing. A title and a year are not enough, as different films share them."""
    columns = []
    for sign, names in _SIGNS.items():
        parts = [F.col(name) if name in ("plot", "year") else F.lower(F.trim(name)) for name in names]
        is_whole = F.least(*(F.coalesce(F.octet_length(part.cast("string")), F.lit(0)) for part in parts)) > 0
        columns.append(F.when(is_whole, F.xxhash64(*parts)).otherwise(0).alias(sign))
    return columns


def films_of(hashes: np.ndarray) -> np.ndarray:
    """A number for each item, which listings of one film share. `hashes` has a row for each sign."""
    count, pairs = hashes.shape[1], []
    for row in hashes:
        _, firsts, groups = np.unique(row, return_index=True, return_inverse=True)
        pairs.append(np.where(row != 0, firsts[groups], np.arange(count)))
    links = np.ones(hashes.size), (np.tile(np.arange(count), len(hashes)), np.concatenate(pairs))
    return connected_components(scipy.sparse.csr_array(links, (count, count)), directed=False)[1]
