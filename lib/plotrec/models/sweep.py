"""Alternating least squares over shards of users.

A shard solves its own users. Items are solved by all shards together: each adds its users' part to every
conjugate-gradient step. So only item-sized sums cross the network, and any number of shards gives the same model.
"""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse

from plotrec.kernels.least_squares import add_errors, conjugate_step
from plotrec.kernels.simd import aligned_zeros
from plotrec.spark.rounds import Shard, run_in_step

_USERS_AT_ONCE = 1024
_START_LENGTH = 0.5


class Entries(NamedTuple):
    """Sparse rows. An entry costs weight * (value - row . column)**2, and its target is weight * value."""

    offsets: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    targets: np.ndarray

    def transposed(self, columns: int) -> "Entries":
        pairs = np.stack([self.weights, self.targets], axis=1).view(np.complex64).ravel()  # moves both in one pass
        by_column = scipy.sparse.csr_array(
            (pairs, self.columns, self.offsets), (len(self.offsets) - 1, columns)
        ).tocsc()
        offsets, rows = by_column.indptr.astype(np.int64), by_column.indices.astype(np.int32)
        return Entries(offsets, rows, by_column.data.real.copy(), by_column.data.imag.copy())


@dataclass(frozen=True)
class Side:
    """The users of a shard, or all items."""

    vectors: np.ndarray
    """From `aligned_zeros`; solved in place."""
    ridge: np.ndarray
    """Each row costs ridge * |its free coordinates|**2."""
    free: np.ndarray
    """1 for each coordinate to solve for, and 0 for one that stays as it is."""

    @classmethod
    def zeros(cls, ridge: np.ndarray, width: int) -> "Side":
        vectors = aligned_zeros(len(ridge), width)
        return cls(vectors, ridge, (np.arange(vectors.shape[1]) < width).astype(np.float32))

    @classmethod
    def random(cls, ridge: np.ndarray, width: int, seed: int) -> "Side":
        side = cls.zeros(ridge, width)
        side.vectors[:, :width] = np.random.default_rng(seed).normal(0, _START_LENGTH / width**0.5, (len(ridge), width))
        return side

    def hold(self, coordinate: int, value: float) -> None:
        self.vectors[:, coordinate], self.free[coordinate] = value, 0


def _solve(
    side: Side, rows: slice, entries: Entries, fixed: np.ndarray, pull: np.ndarray, pulled: slice, steps: int
) -> Generator[np.ndarray, np.ndarray, None]:
    """Conjugate gradients from the current vectors. Yields this shard's errors, and is sent all shards'.

    `pull` carries the cost over all pairs, which this shard adds for the `pulled` rows.
    """
    vectors, ridge = side.vectors[rows], side.ridge[rows].astype(np.float32)
    residual, direction, errors = (aligned_zeros(*vectors.shape) for _ in range(3))
    for step in range(steps + 1):
        probe = direction if step else vectors
        errors.fill(0)
        if pull.any():
            np.matmul(probe[pulled], pull, out=errors[pulled])
        add_errors(*entries, float(step == 0), fixed, probe, errors)
        conjugate_step(vectors, residual, direction, (yield errors), ridge, side.free, step == 0)


def _solve_users(entries: Entries, users: Side, items: np.ndarray, everywhere: float, steps: int) -> None:
    pull = -everywhere * (items.T @ items)
    for start in range(0, len(users.vectors), _USERS_AT_ONCE):
        rows, offsets = slice(start, start + _USERS_AT_ONCE), entries.offsets[start : start + _USERS_AT_ONCE + 1]
        solving = _solve(users, rows, entries._replace(offsets=offsets), items, pull, slice(None), steps)
        run_in_step([solving], lambda errors: None)  # no other shard has a part in these users


def alternate(
    shard: Shard, entries: Entries, users: Side, items: Side, everywhere: float, iterations: int, steps: int
) -> Generator[np.ndarray, np.ndarray, None]:
    """Minimise the entries' and ridges' costs plus everywhere * (user . item)**2 over all pairs."""
    count = len(items.vectors)
    by_item = entries.transposed(count)
    own = slice(count * shard.number // shard.count, count * (shard.number + 1) // shard.count)
    for iteration in range(iterations):
        _solve_users(entries, users, items.vectors, everywhere, steps)
        pull = -everywhere * (yield users.vectors.T @ users.vectors)
        yield from _solve(items, slice(None), by_item, users.vectors, pull, own, steps)
        shard.advanced((iteration + 1) / iterations)
    _solve_users(entries, users, items.vectors, everywhere, steps)
