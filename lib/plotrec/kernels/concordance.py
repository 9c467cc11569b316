"""Counting the pairs that scores put in the right order, in n log n steps for a user with n rows."""

import numpy as np

from plotrec.kernels.jit import inlined, kernel


@inlined
def _at_most(tree: np.ndarray, level: int) -> int:
    count = 0
    while level > 0:
        count += tree[level]
        level &= level - 1
    return count


@kernel
def count_pairs(offsets: np.ndarray, by_grade: np.ndarray, grades: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each row, of its user's rows with a lower grade: how many there are, have a lower level, have the same.

    `by_grade` lists the rows by user and then grade. `levels` are a user's scores as ranks from 1, equal for ties.
    """
    counts = np.zeros((3, len(grades)), np.int64)
    for user in range(len(offsets) - 1):
        rows, entered = by_grade[offsets[user] : offsets[user + 1]], 0
        tree = np.zeros(len(rows) + 1, np.int64)  # a Fenwick tree over levels
        for row in rows:
            while grades[rows[entered]] < grades[row]:
                level = levels[rows[entered]]
                entered += 1
                while level < len(tree):
                    tree[level] += 1
                    level += level & -level
            below = _at_most(tree, levels[row] - 1)
            counts[0, row], counts[1, row], counts[2, row] = entered, below, _at_most(tree, levels[row]) - below
    return counts
