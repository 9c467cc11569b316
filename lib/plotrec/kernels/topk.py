"""Exact top-k by dot product.

Six queries meet a panel of candidates in twelve registers, rounded to bytes, a stretch of dimensions at a time. If
after a stretch no pair can reach its query's k-th best score, the panel is dropped. Only pairs that last to the end are
scored in full. That score does not depend on a pair's place in a panel, so equal vectors tie exactly.
"""

import numpy as np

from plotrec.kernels.jit import inlined, kernel
from plotrec.kernels.rounding import Rounded, add_products, as_floats
from plotrec.kernels.selector import floor_of, offer
from plotrec.kernels.simd import LANES, at_least, fma, load, load_splat, lowest_lane, maximum, splat, store

GROUP = 6
PANEL = 2 * LANES
CLUSTER = 128
"""Candidates that stay in the first-level cache while a tile of queries passes."""
_GROUPS_A_TILE = 64


@inlined
def _best_case(sums: object, slack: object, side: tuple[object, object, object]) -> object:
    """The most that one query can score with half a panel, in the query's unit."""
    units, slacks, corrections = side
    return fma(as_floats(sums), units, fma(slack, slacks, corrections))


@inlined
def _score_panel(
    queries: np.ndarray, query_slacks: np.ndarray, group: int, candidates: np.ndarray, units: np.ndarray,
    slacks: np.ndarray, corrections: np.ndarray, panel: int, stops: np.ndarray, floors: np.ndarray, bounds: np.ndarray,
) -> bool:  # fmt: skip
    """Fill `bounds` (GROUP x PANEL) and return True, or return False once no score can reach its floor."""
    steps, row, start = queries.shape[1], group * GROUP, 0
    a0 = a1 = a2 = a3 = a4 = a5 = b0 = b1 = b2 = b3 = b4 = b5 = splat(0)
    for stretch in range(len(stops)):
        for step in range(start, stops[stretch]):
            at = (panel * steps + step) * PANEL
            a, b = load(candidates, at), load(candidates, at + LANES)
            at = (group * steps + step) * GROUP
            q = load_splat(queries, at)
            a0, b0 = add_products(q, a, a0), add_products(q, b, b0)
            q = load_splat(queries, at + 1)
            a1, b1 = add_products(q, a, a1), add_products(q, b, b1)
            q = load_splat(queries, at + 2)
            a2, b2 = add_products(q, a, a2), add_products(q, b, b2)
            q = load_splat(queries, at + 3)
            a3, b3 = add_products(q, a, a3), add_products(q, b, b3)
            q = load_splat(queries, at + 4)
            a4, b4 = add_products(q, a, a4), add_products(q, b, b4)
            q = load_splat(queries, at + 5)
            a5, b5 = add_products(q, a, a5), add_products(q, b, b5)
        start = stops[stretch]
        at = (panel * len(stops) + stretch) * PANEL
        low = load(units, panel * PANEL), load(slacks, at), load(corrections, at)
        high = load(units, panel * PANEL + LANES), load(slacks, at + LANES), load(corrections, at + LANES)
        at, margin = (group * len(stops) + stretch) * GROUP, splat(-1)
        pairs = ((a0, b0), (a1, b1), (a2, b2), (a3, b3), (a4, b4), (a5, b5))
        for member in range(GROUP):
            slack = load_splat(query_slacks, at + member)
            a, b = _best_case(pairs[member][0], slack, low), _best_case(pairs[member][1], slack, high)
            margin = maximum(margin, maximum(a, b) - load_splat(floors, row + member))
        if not at_least(margin, splat(0)):
            return False
    for member in range(GROUP):
        slack = load_splat(query_slacks, at + member)
        store(bounds, member * PANEL, _best_case(pairs[member][0], slack, low))
        store(bounds, member * PANEL + LANES, _best_case(pairs[member][1], slack, high))
    return True


@inlined
def dot(left: np.ndarray, row: int, right: np.ndarray, column: int) -> float:
    product = np.float32(0)
    for d in range(np.uint64(left.shape[1])):
        product += left[np.uint64(row), d] * right[np.uint64(column), d]
    return product  # type: ignore[return-value]


@kernel
def scan(
    queries: Rounded, candidates: Rounded, labels: np.ndarray, stops: np.ndarray, wanted: np.ndarray,
    barred_offsets: np.ndarray, barred: np.ndarray, at_home: bool, heaps: np.ndarray,
) -> None:  # fmt: skip
    """Offer one block of candidates to the selector's `heaps`.

    `wanted` is groups x clusters. If the queries are themselves the first candidates (`at_home`), each tile begins
    among its own rows.
    """
    query_rows, groups, query_units, query_slacks, _ = queries
    rows, panels, units, slacks, corrections = candidates
    floors = np.full(len(query_units), np.inf, np.float32)
    for row in range(len(heaps)):
        floors[row] = floor_of(heaps, row) / query_units[row]
    bounds = np.zeros((GROUP, PANEL), np.float32)
    clusters, chunk = wanted.shape[1], CLUSTER // PANEL

    for tile in range(0, len(groups), _GROUPS_A_TILE):
        home = tile * GROUP // CLUSTER if at_home else 0
        for turn in range(clusters):
            cluster = (home + turn) % clusters
            for group in range(tile, min(tile + _GROUPS_A_TILE, len(groups))):
                if not wanted[group, cluster]:
                    continue
                for panel in range(cluster * chunk, min((cluster + 1) * chunk, len(panels))):
                    if not _score_panel(
                        groups, query_slacks, group, panels, units, slacks, corrections, panel, stops, floors, bounds
                    ):
                        continue
                    real = (1 << min(PANEL, len(labels) - panel * PANEL)) - 1
                    for member in range(min(GROUP, len(heaps) - group * GROUP)):
                        row = group * GROUP + member
                        floor = load_splat(floors, row)
                        low, high = load(bounds, member * PANEL), load(bounds, member * PANEL + LANES)
                        hits = (at_least(low, floor) | at_least(high, floor) << LANES) & real
                        while hits:
                            column = panel * PANEL + lowest_lane(hits)
                            hits &= hits - 1
                            score = dot(query_rows, row, rows, column)
                            offer(heaps, row, score, labels[column], barred_offsets, barred)
                            floors[row] = floor_of(heaps, row) / query_units[row]
