"""Exact top-k through an inverted index."""

import numpy as np

from plotrec.kernels.jit import inlined, kernel
from plotrec.kernels.selector import floor_of, label_of, offer
from plotrec.kernels.simd import LANES, at_least, load, lowest_lane, splat, store
from plotrec.kernels.topk import dot

_LEAST_POSITIVE, _ROUNDING = np.float32(1e-30), np.float32(1e-5)


@inlined
def _add_postings(
    start: int, stop: int, terms: np.ndarray, weights: np.ndarray, posting_offsets: np.ndarray, postings: np.ndarray,
    posting_weights: np.ndarray, scores: np.ndarray,
) -> None:  # fmt: skip
    for at in range(start, stop):
        weight = weights[at]
        for posting in range(np.uint64(posting_offsets[terms[at]]), np.uint64(posting_offsets[terms[at] + 1])):
            scores[np.uint32(postings[posting])] += weight * posting_weights[posting]


@kernel
def scan_sparse(
    offsets: np.ndarray, terms: np.ndarray, weights: np.ndarray, posting_offsets: np.ndarray, postings: np.ndarray,
    posting_weights: np.ndarray, labels: np.ndarray, barred_offsets: np.ndarray, barred: np.ndarray, heaps: np.ndarray,
) -> None:  # fmt: skip
    """Like `topk.scan`, for queries as sparse rows and candidates as sparse columns. Only positive scores count."""
    scores = np.zeros(len(labels) + LANES, np.float32)
    for row in range(len(heaps)):
        _add_postings(
            offsets[row], offsets[row + 1], terms, weights, posting_offsets, postings, posting_weights, scores
        )
        floor = splat(max(floor_of(heaps, row), _LEAST_POSITIVE))
        for start in range(0, len(labels), LANES):
            hits = at_least(load(scores, start), floor)
            while hits:
                column = start + lowest_lane(hits)
                hits &= hits - 1
                offer(heaps, row, scores[column], labels[column], barred_offsets, barred)
                floor = splat(max(floor_of(heaps, row), _LEAST_POSITIVE))
            store(scores, start, splat(0))


@kernel
def scan_short_postings(
    offsets: np.ndarray, terms: np.ndarray, weights: np.ndarray, posting_offsets: np.ndarray, postings: np.ndarray,
    posting_weights: np.ndarray, count: int, barred_offsets: np.ndarray, barred: np.ndarray, heaps: np.ndarray,
) -> None:  # fmt: skip
    """Like `scan_sparse`, at a cost that does not grow with the `count` of candidates. Labels are their numbers."""
    scores = np.zeros(count, np.float32)
    for row in range(len(heaps)):
        _add_postings(
            offsets[row], offsets[row + 1], terms, weights, posting_offsets, postings, posting_weights, scores
        )
        floor = _LEAST_POSITIVE
        for at in range(offsets[row], offsets[row + 1]):
            for posting in range(np.uint64(posting_offsets[terms[at]]), np.uint64(posting_offsets[terms[at] + 1])):
                column = np.uint32(postings[posting])
                if scores[column] >= floor:
                    offer(heaps, row, scores[column], int(column), barred_offsets, barred)
                    floor = max(floor_of(heaps, row), _LEAST_POSITIVE)
                scores[column] = 0


@kernel
def scan_mixed(
    offsets: np.ndarray, terms: np.ndarray, weights: np.ndarray, posting_offsets: np.ndarray, postings: np.ndarray,
    posting_weights: np.ndarray, queries: np.ndarray, candidates: np.ndarray, shortlists: np.ndarray,
    labels: np.ndarray, barred_offsets: np.ndarray, barred: np.ndarray, heaps: np.ndarray,
) -> None:  # fmt: skip
    """`scan_sparse` plus the dot products of dense `queries` and `candidates`, whose best are in `shortlists`."""
    scores, columns = np.zeros(len(labels) + LANES, np.float32), np.full(labels.max() + 1, -1, np.int32)
    for column in range(len(labels)):
        columns[labels[column]] = column
    chosen, partial = np.empty(len(labels), np.int32), np.empty(len(labels), np.float32)
    for row in range(len(heaps)):
        _add_postings(
            offsets[row], offsets[row + 1], terms, weights, posting_offsets, postings, posting_weights, scores
        )
        count = 0
        for entry in shortlists[row]:
            label = label_of(entry)
            if 0 <= label < len(columns) and columns[label] >= 0:
                column = columns[label]
                chosen[count], partial[count], scores[column] = column, scores[column], 0
                count += 1
        listed, most_dense = count, max(floor_of(shortlists, row), np.float32(-1)) + _ROUNDING
        needed = splat(max(floor_of(heaps, row) - most_dense, _LEAST_POSITIVE))
        for start in range(0, len(labels), LANES):
            hits = at_least(load(scores, start), needed)
            while hits:
                column = start + lowest_lane(hits)
                hits &= hits - 1
                chosen[count], partial[count] = column, scores[column]
                count += 1
            store(scores, start, splat(0))
        for at in range(count):
            if at < listed or partial[at] + most_dense >= floor_of(heaps, row):
                column = chosen[at]
                product = dot(queries, row, candidates, column)
                if product + partial[at] > 0:
                    offer(heaps, row, product + partial[at], labels[column], barred_offsets, barred)


@kernel
def sparse_pair_dots(
    offsets: np.ndarray, terms: np.ndarray, weights: np.ndarray, width: int, left: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Dot products of pairs of sparse rows. Pairs with the same `left` should come together."""
    products, spread, held = np.zeros(len(left), np.float32), np.zeros(width, np.float32), 0
    for pair in range(len(left)):
        if pair == 0 or left[pair] != held:
            for at in range(offsets[held], offsets[held + 1]):
                spread[terms[at]] = 0
            held = left[pair]
            for at in range(offsets[held], offsets[held + 1]):
                spread[terms[at]] = weights[at]
        product = np.float32(0)
        for at in range(np.uint64(offsets[right[pair]]), np.uint64(offsets[right[pair] + 1])):
            product += spread[np.uint32(terms[at])] * weights[at]
        products[pair] = product
    return products
