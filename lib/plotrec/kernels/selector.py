"""Keeping each query's k best: a row of `heaps` holds their keys, with the worst first.

Query r never takes a label in the sorted run `barred[barred_offsets[r]:barred_offsets[r + 1]]`.
"""

import numpy as np

from plotrec.kernels.jit import inlined, kernel

EMPTY = np.iinfo(np.int64).min
_LOW_BITS = 0xFFFFFFFF


@inlined
def key_of(score: float, label: int) -> np.int64:
    """One integer that orders by score, then by lower label."""
    bits = np.int64(np.float32(score).view(np.int32))
    return (bits if bits >= 0 else -(bits & 0x7FFFFFFF)) << 32 | _LOW_BITS - label


@inlined
def label_of(key: np.int64) -> np.int64:
    return _LOW_BITS - (key & _LOW_BITS)


@inlined
def score_of(key: np.int64) -> np.float32:
    size = np.int32(abs(key >> 32)).view(np.float32)
    return size if key >= 0 else -size


@kernel
def ranked(heaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels and scores from heaps that are sorted ascending; best first, with label -1 where a list ran out."""
    labels, scores = np.full(heaps.shape, -1, np.int32), np.zeros(heaps.shape, np.float32)
    for row in range(len(heaps)):
        for rank in range(heaps.shape[1]):
            key = heaps[row, heaps.shape[1] - 1 - rank]
            if key != EMPTY:
                labels[row, rank], scores[row, rank] = label_of(key), score_of(key)
    return labels, scores


@inlined
def replace_worst(heaps: np.ndarray, row: int, key: np.int64) -> None:
    size, at = heaps.shape[1], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += int(heaps[row, min(child + 1, size - 1)] < heaps[row, child])
        if heaps[row, child] >= key:
            break
        heaps[row, at] = heaps[row, child]
        at = child
    heaps[row, at] = key


@inlined
def _is_barred(offsets: np.ndarray, barred: np.ndarray, row: int, label: int) -> bool:
    low, high = offsets[row], offsets[row + 1]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if barred[middle] < label else (low, middle)
    return low < offsets[row + 1] and barred[low] == label


@inlined
def floor_of(heaps: np.ndarray, row: int) -> np.float32:
    """The score that a candidate has to reach."""
    return np.float32(-np.inf) if heaps[row, 0] == EMPTY else score_of(heaps[row, 0])


@inlined
def offer(
    heaps: np.ndarray, row: int, score: float, label: int, barred_offsets: np.ndarray, barred: np.ndarray
) -> None:
    key = key_of(score, label)
    if key > heaps[row, 0] and not _is_barred(barred_offsets, barred, row, label):
        replace_worst(heaps, row, key)


@kernel
def offer_tile(
    scores: np.ndarray, labels: np.ndarray, barred_offsets: np.ndarray, barred: np.ndarray, heaps: np.ndarray
) -> None:
    for row in range(len(heaps)):
        for column in range(len(labels)):
            offer(heaps, row, scores[row, column], labels[column], barred_offsets, barred)


@kernel
def offer_pairs(
    rows: np.ndarray, labels: np.ndarray, scores: np.ndarray, barred_offsets: np.ndarray, barred: np.ndarray,
    heaps: np.ndarray,
) -> None:  # fmt: skip
    for at in range(len(rows)):
        offer(heaps, rows[at], scores[at], labels[at], barred_offsets, barred)
