"""Exact top-k by dot product.

Six queries meet a panel of candidates in twelve registers, a few dimensions at a time. After each stretch, what the
remaining dimensions can add is at most query tail x candidate tail. If no pair can reach its query's k-th best score
even so, the panel is dropped. A pair's score does not depend on its place in a panel, so equal vectors tie exactly.
"""

import numpy as np

from plotrec.kernels.jit import inlined, kernel
from plotrec.kernels.selector import floor_of, label_of, offer
from plotrec.kernels.simd import (
    LANES,
    aligned_zeros,
    at_least,
    fma,
    load,
    load_splat,
    lowest_lane,
    maximum,
    splat,
    store,
)

GROUP = 6
PANEL = 2 * LANES
_GROUPS_A_TILE = 64
_LEAST_POSITIVE, _ROUNDING = np.float32(1e-30), np.float32(1e-5)
_CACHED_FLOATS = 48 * 1024  # candidates that stay in the second-level cache while a tile of queries passes


def interleave(rows: np.ndarray, size: int) -> np.ndarray:
    """Rows in bunches of `size`, as bunch x column x row. The last row fills up the last bunch."""
    filled = np.pad(rows, ((0, -len(rows) % size), (0, 0)), mode="edge") if len(rows) % size else rows
    bunches = aligned_zeros(1, filled.size)[0, : filled.size].reshape(-1, rows.shape[1], size)
    bunches[:] = filled.reshape(-1, size, rows.shape[1]).transpose(0, 2, 1)
    return bunches


@inlined
def _margin(tails: np.ndarray, at: int, floors: np.ndarray, row: int, *sums: object) -> object:
    """How far above its floor a query's best-case scores are."""
    tail = load_splat(tails, at)
    return maximum(fma(tail, sums[0], sums[2]), fma(tail, sums[1], sums[3])) - load_splat(floors, row)


@inlined
def _score_panel(
    queries: np.ndarray, dimensions: np.ndarray, query_tails: np.ndarray, group: int, candidates: np.ndarray,
    candidate_tails: np.ndarray, panel: int, stops: np.ndarray, floors: np.ndarray, scores: np.ndarray,
) -> bool:  # fmt: skip
    """Fill `scores` (GROUP x PANEL) and return True, or return False once no score can reach its floor."""
    width, row, start = queries.shape[1], group * GROUP, 0
    a0 = a1 = a2 = a3 = a4 = a5 = b0 = b1 = b2 = b3 = b4 = b5 = splat(0)
    for stretch in range(len(stops)):
        for step in range(start, stops[stretch]):
            at = (panel * width + dimensions[group, np.uint64(step)]) * PANEL
            a, b = load(candidates, at), load(candidates, at + LANES)
            at = (group * width + step) * GROUP
            q = load_splat(queries, at)
            a0, b0 = fma(q, a, a0), fma(q, b, b0)
            q = load_splat(queries, at + 1)
            a1, b1 = fma(q, a, a1), fma(q, b, b1)
            q = load_splat(queries, at + 2)
            a2, b2 = fma(q, a, a2), fma(q, b, b2)
            q = load_splat(queries, at + 3)
            a3, b3 = fma(q, a, a3), fma(q, b, b3)
            q = load_splat(queries, at + 4)
            a4, b4 = fma(q, a, a4), fma(q, b, b4)
            q = load_splat(queries, at + 5)
            a5, b5 = fma(q, a, a5), fma(q, b, b5)
        start = stops[stretch]
        at = (panel * len(stops) + stretch) * PANEL
        a, b = load(candidate_tails, at), load(candidate_tails, at + LANES)
        at = (group * len(stops) + stretch) * GROUP
        best = _margin(query_tails, at, floors, row, a, b, a0, b0)
        best = maximum(best, _margin(query_tails, at + 1, floors, row + 1, a, b, a1, b1))
        best = maximum(best, _margin(query_tails, at + 2, floors, row + 2, a, b, a2, b2))
        best = maximum(best, _margin(query_tails, at + 3, floors, row + 3, a, b, a3, b3))
        best = maximum(best, _margin(query_tails, at + 4, floors, row + 4, a, b, a4, b4))
        best = maximum(best, _margin(query_tails, at + 5, floors, row + 5, a, b, a5, b5))
        if not at_least(best, splat(0)):
            return False
    at = 0
    for sums in (a0, b0, a1, b1, a2, b2, a3, b3, a4, b4, a5, b5):
        store(scores, at, sums)
        at += LANES
    return True


@kernel
def scan(
    queries: np.ndarray, dimensions: np.ndarray, query_tails: np.ndarray, candidates: np.ndarray,
    candidate_tails: np.ndarray, labels: np.ndarray, stops: np.ndarray, barred_offsets: np.ndarray,
    barred: np.ndarray, at_home: bool, heaps: np.ndarray,
) -> None:  # fmt: skip
    """Offer one block of candidates to the selector's `heaps`.

    Queries and candidates, and their tails after each of `stops`, come from `interleave`. Group g's values are listed
    in the order `dimensions[g]`. If the queries are themselves the first candidates (`at_home`), each tile begins among
    its own rows.
    """
    floors = np.full(len(queries) * GROUP, np.inf, np.float32)
    for row in range(len(heaps)):
        floors[row] = floor_of(heaps, row)
    scores = np.zeros((GROUP, PANEL), np.float32)
    chunk = max(1, _CACHED_FLOATS // (queries.shape[1] * PANEL))
    chunks = (len(candidates) + chunk - 1) // chunk

    for tile in range(0, len(queries), _GROUPS_A_TILE):
        home = tile * GROUP // PANEL // chunk if at_home else 0
        for turn in range(chunks):
            first = (home + turn) % chunks * chunk
            for group in range(tile, min(tile + _GROUPS_A_TILE, len(queries))):
                for panel in range(first, min(first + chunk, len(candidates))):
                    if not _score_panel(
                        queries, dimensions, query_tails, group, candidates, candidate_tails, panel, stops, floors,
                        scores,
                    ):  # fmt: skip
                        continue
                    real = (1 << min(PANEL, len(labels) - panel * PANEL)) - 1
                    for member in range(min(GROUP, len(heaps) - group * GROUP)):
                        row = group * GROUP + member
                        floor = load_splat(floors, row)
                        low, high = load(scores, member * PANEL), load(scores, member * PANEL + LANES)
                        hits = (at_least(low, floor) | at_least(high, floor) << LANES) & real
                        while hits:
                            column = lowest_lane(hits)
                            hits &= hits - 1
                            label = labels[panel * PANEL + column]
                            offer(heaps, row, scores[member, column], label, barred_offsets, barred)
                        floors[row] = floor_of(heaps, row)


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
    """Like `scan`, for queries as sparse rows and candidates as sparse columns. Only positive scores are offered."""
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
                column, product = chosen[at], np.float32(0)
                for dimension in range(queries.shape[1]):
                    product += queries[row, dimension] * candidates[column, dimension]
                if product + partial[at] > 0:
                    offer(heaps, row, product + partial[at], labels[column], barred_offsets, barred)
