"""Predicting from neighbours. Sparse rows are passed as offsets, columns and values."""

import numpy as np

from plotrec.kernels.jit import inlined, kernel
from plotrec.kernels.simd import LANES, aligned_zeros, at_least, lanes_set, load, splat, store

COSINE, MSD, PEARSON, DEVIATION = range(4)
_LEAST_POSITIVE = np.finfo(np.float32).tiny


@kernel
def compare_co_ratings(
    wanted: np.ndarray, offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, other_offsets: np.ndarray,
    others: np.ndarray, other_values: np.ndarray, count: int, measure: int,
) -> np.ndarray:  # fmt: skip
    """Each `wanted` row against `count` others, which are given by column, over the columns that both have.

    With no column in common a similarity is 0, and a DEVIATION (the mean of row - other) is NaN.
    """
    tile, sums = np.zeros((len(wanted), count), np.float32), np.zeros((count, 6))
    for place, row in enumerate(wanted):
        sums[:] = 0
        for at in range(offsets[row], offsets[row + 1]):
            x = values[at]
            for shared in range(np.uint64(other_offsets[columns[at]]), np.uint64(other_offsets[columns[at] + 1])):
                other, y = np.uint32(others[shared]), other_values[shared]
                if measure in (MSD, DEVIATION):
                    sums[other, 0] += 1
                    sums[other, 1] += (x - y) ** 2 if measure == MSD else x - y
                    continue
                sums[other, 3] += x * x
                sums[other, 4] += y * y
                sums[other, 5] += x * y
                if measure == PEARSON:
                    sums[other, 0] += 1
                    sums[other, 1] += x
                    sums[other, 2] += y
        for column in range(count):
            n, x, y, xx, yy, xy = sums[column]
            if measure == DEVIATION:
                tile[place, column] = x / n if n else np.nan
            elif measure == MSD:
                tile[place, column] = n / (n + x) if n else 0
            else:  # with n = 1 and no means, Pearson's formula is the cosine
                n = max(n, 1)
                spread_x, spread_y = n * xx - x * x, n * yy - y * y
                if spread_x > 1e-9 * n * xx and spread_y > 1e-9 * n * yy:
                    tile[place, column] = (n * xy - x * y) / np.sqrt(spread_x * spread_y)
    return tile


@inlined
def _reaching(found: np.ndarray, count: int, least: np.float32) -> int:
    reaching = 0
    for at in range(0, count, LANES):
        reaching += lanes_set(at_least(load(found, at), splat(least)))
    return reaching


@inlined
def _cut(found: np.ndarray, count: int, wanted: int) -> tuple[np.float32, np.float32, int]:
    """The `wanted` highest positive numbers are so many that equal the first result, and all that reach the second.

    Bisection counts a register at a time, which is far quicker than keeping a heap.
    """
    low, high, above = _LEAST_POSITIVE, np.float32(2), 0
    if _reaching(found, count, low) <= wanted:
        return low, low, 0
    while above < wanted:
        middle = (low + high) * np.float32(0.5)
        if middle in (low, high):
            break
        reaching = _reaching(found, count, middle)
        low, high, above = (middle, high, above) if reaching > wanted else (low, middle, reaching)
    return low, high, wanted - above


@kernel
def weighted_nearest(
    tile: np.ndarray, rows: np.ndarray, lists: np.ndarray, offsets: np.ndarray, columns: np.ndarray, values: np.ndarray,
    nearest: int,
) -> np.ndarray:  # fmt: skip
    """For each pair of a tile row and a list: the list's `nearest` most similar values, averaged by similarity.

    Similarities are at most 1. Only positive ones count, and with none the result is 0. Ties go to the earlier entry.
    """
    means, found = np.zeros(len(rows)), aligned_zeros(1, np.max(np.append(np.diff(offsets), 0)) + LANES)[0]
    for ask in range(len(rows)):
        row, start = rows[ask], np.uint64(offsets[lists[ask]])
        count = offsets[lists[ask] + 1] - offsets[lists[ask]]
        for at in range(np.uint64(count)):
            found[at] = tile[np.uint64(row), np.uint32(columns[start + at])]
        store(found, count, splat(0))
        tied, above, ties = _cut(found, count, nearest)
        summed = weights = 0.0
        for at in range(np.uint64(count)):
            weight = np.float64(found[at]) * (found[at] >= above)
            summed, weights = summed + weight * values[start + at], weights + weight
        for at in range(np.uint64(count)):
            if not ties:
                break
            if found[at] == tied:
                weight, ties = np.float64(tied), ties - 1
                summed, weights = summed + weight * values[start + at], weights + weight
        means[ask] = summed / weights if weights else 0
    return means


@kernel
def mean_of_known(
    tile: np.ndarray, rows: np.ndarray, lists: np.ndarray, offsets: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """For each pair of a tile row and a list: the row's mean over the list's columns that are not NaN, or 0."""
    means = np.zeros(len(rows))
    for ask in range(len(rows)):
        summed, known = 0.0, 0
        for column in columns[offsets[lists[ask]] : offsets[lists[ask] + 1]]:
            if not np.isnan(tile[rows[ask], column]):
                summed += tile[rows[ask], column]
                known += 1
        means[ask] = summed / max(known, 1)
    return means
