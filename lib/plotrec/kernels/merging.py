"""Merging the changes that shards have made to their own copies of some rows."""

import numpy as np

from plotrec.kernels.jit import kernel

_OVERSHOOT = np.float32(1.5)  # gradient descent stays stable below 2


@kernel
def to_changes(rows: np.ndarray, agreed: np.ndarray) -> np.ndarray:
    """Subtract what was last agreed, in place, and return each change's squared length."""
    squares = np.zeros(len(rows), np.float32)
    for row in range(len(rows)):
        square = np.float32(0)
        for d in range(rows.shape[1]):
            change = rows[row, d] = rows[row, d] - agreed[row, d]
            square += change * change
        squares[row] = square
    return squares


@kernel
def agree(agreed: np.ndarray, summed: np.ndarray, squares: np.ndarray) -> None:
    """Apply the sum of all shards' changes, whose squared lengths add up to `squares`.

    Summing changes overshoots where all made the same one, and averaging them throws work away where they did not. So,
    like Adasum (Maleki et al. 2021), orthogonal changes add up, and equal ones count little more than once.
    """
    for row in range(len(agreed)):
        square = np.float32(1e-30)
        for d in range(agreed.shape[1]):
            square += summed[row, d] * summed[row, d]
        scale = min(_OVERSHOOT * squares[row] / square, np.float32(1))
        for d in range(agreed.shape[1]):
            agreed[row, d] += scale * summed[row, d]
