"""Predicting from neighbours. Sparse rows are passed as offsets, columns and values."""

import numpy as np

from plotrec.kernels.jit import kernel
from plotrec.kernels.selector import EMPTY, key_of, label_of, replace_worst, score_of

COSINE, MSD, PEARSON, DEVIATION = range(4)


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


@kernel
def weighted_nearest(
    tile: np.ndarray, rows: np.ndarray, lists: np.ndarray, offsets: np.ndarray, columns: np.ndarray, values: np.ndarray,
    nearest: int,
) -> np.ndarray:  # fmt: skip
    """For each pair of a tile row and a list: the list's `nearest` most similar values, averaged by similarity.

    Only positive similarities count, ties go to the earlier entry, and the result is 0 where there is none.
    """
    means, heap = np.zeros(len(rows)), np.empty((1, nearest), np.int64)
    for ask in range(len(rows)):
        similarities, start = tile[rows[ask]], offsets[lists[ask]]
        heap[:] = EMPTY
        floor = np.float32(0)
        for at in range(np.uint64(start), np.uint64(offsets[lists[ask] + 1])):
            similarity = similarities[np.uint32(columns[at])]
            if similarity > floor:
                replace_worst(heap, 0, key_of(similarity, np.int64(at) - start))
                floor = floor if heap[0, 0] == EMPTY else score_of(heap[0, 0])
        summed = weights = 0.0
        for key in heap[0]:
            if key != EMPTY:
                summed += score_of(key) * values[start + label_of(key)]
                weights += float(score_of(key))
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
