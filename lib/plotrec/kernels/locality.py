"""An order that puts similar rows side by side, so that a search can drop whole panels at once."""

import numpy as np

from plotrec.kernels.jit import kernel

_LEAF = 8
_REFINEMENTS = 3
_SAMPLE = 512


@kernel
def similar_together(points: np.ndarray) -> np.ndarray:
    """Row numbers in the leaf order of a tree of two-means splits."""
    order, width = np.arange(len(points)), points.shape[1]
    centres, sums = np.zeros((2, width), np.float32), np.zeros((2, width), np.float32)
    pending = [(0, len(points))]
    while pending:
        start, end = pending.pop()
        if end - start <= _LEAF:
            continue
        for d in range(width):
            centres[0, d], centres[1, d] = points[order[start], d], points[order[(start + end) // 2], d]
        middle = start
        for refinement in range(_REFINEMENTS + 1):
            last = refinement == _REFINEMENTS
            sums[:] = 0
            sizes = [0, 0]
            for at in range(start, end, 1 if last else 1 + (end - start) // _SAMPLE):
                row, lean = order[at], np.float32(0)
                for d in range(width):
                    lean += (points[row, d] - centres[0, d]) ** 2 - (points[row, d] - centres[1, d]) ** 2
                side = int(lean > 0)
                if not last:
                    sizes[side] += 1
                    for d in range(width):
                        sums[side, d] += points[row, d]
                elif side == 0:
                    order[middle], order[at] = row, order[middle]
                    middle += 1
            for side in range(2):
                for d in range(width if sizes[side] else 0):
                    centres[side, d] = sums[side, d] / sizes[side]
        # A lopsided split would make the tree deep, and equal rows would never split.
        if min(middle - start, end - middle) <= (end - start) // 64:
            middle = (start + end) // 2
        pending.append((start, middle))
        pending.append((middle, end))
    return order
