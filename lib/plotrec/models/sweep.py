"""Alternating least squares over shards of users.

A shard solves its own users. Items are solved by all shards together: each adds its users' part to every
conjugate-gradient step. So only item-sized sums cross the network, and any number of shards gives the same model.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse

from plotrec.kernels.least_squares import add_errors, conjugate_step
from plotrec.kernels.simd import aligned_zeros
from plotrec.spark.rounds import Shard, run_in_step

_USERS_AT_ONCE = 1024
_START_LENGTH = 0.5
_RESUMED_ONE_IN = 5


class Entries(NamedTuple):
    """Sparse rows. An entry costs weight * (value - row . column)**2, and its target is weight * value."""

    offsets: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    targets: np.ndarray

    def as_matrix(self, values: np.ndarray, columns: int) -> scipy.sparse.csr_array:
        offsets = self.offsets.astype(np.int32 if len(values) < 2**31 else np.int64)  # or SciPy widens the columns
        return scipy.sparse.csr_array((values, self.columns, offsets), (len(offsets) - 1, columns))

    def transposed(self, columns: int) -> "Entries":
        pairs = np.stack([self.weights, self.targets], axis=1).view(np.complex64).ravel()  # moves both in one pass
        by_column = self.as_matrix(pairs, columns).tocsc()
        offsets, rows = by_column.indptr.astype(np.int64), by_column.indices.astype(np.int32, copy=False)
        return Entries(offsets, rows, by_column.data.real.copy(), by_column.data.imag.copy())

    def times(self, matrix: np.ndarray) -> np.ndarray:
        """The targets as a sparse matrix, times a dense one."""
        fixed, width = aligned_zeros(*matrix.shape), matrix.shape[1]
        fixed[:, :width], product = matrix, aligned_zeros(len(self.offsets) - 1, width)
        add_errors(*self, 1.0, fixed, aligned_zeros(*product.shape), product)
        return np.ascontiguousarray(product[:, :width])


@dataclass(frozen=True)
class Side:
    """The users of a shard, or all items."""

    vectors: np.ndarray
    """From `aligned_zeros`; solved in place."""
    ridge: np.ndarray
    """Each row costs ridge * |its free coordinates - its prior|**2. Above 0."""
    free: np.ndarray
    """1 for each coordinate to solve for, and 0 for one that stays as it is."""
    prior: np.ndarray | None = None
    diagonal: tuple[np.ndarray, np.ndarray] | None = None
    """A number for each row and one for each coordinate, whose products are near the normal equations' diagonal."""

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
    loads, spread = side.diagonal or (np.zeros(len(side.vectors)), side.free)
    guess = loads[rows].astype(np.float32), spread.astype(np.float32)
    for step in range(steps + 1):
        probe = direction if step else vectors
        errors.fill(0)
        if pull.any():
            np.matmul(probe[pulled], pull, out=errors[pulled])
        add_errors(*entries, float(step == 0), fixed, probe, errors)
        summed = yield errors
        if step == 0 and side.prior is not None:
            summed = summed + ridge[:, None] * side.prior[rows]
        conjugate_step(vectors, residual, direction, summed, ridge, side.free, *guess, step == 0)


def solve_users(entries: Entries, users: Side, items: np.ndarray, everywhere: float, steps: int) -> None:
    pull = -everywhere * (items.T @ items) if everywhere else np.zeros(0)
    for start in range(0, len(users.vectors), _USERS_AT_ONCE):
        rows, offsets = slice(start, start + _USERS_AT_ONCE), entries.offsets[start : start + _USERS_AT_ONCE + 1]
        solving = _solve(users, rows, entries._replace(offsets=offsets), items, pull, slice(None), steps)
        run_in_step([solving], lambda errors: None)  # no other shard has a part in these users


def solve_items(
    shard: Shard, by_item: Entries, items: Side, users: np.ndarray, everywhere: float, steps: int
) -> Generator[np.ndarray, np.ndarray, None]:
    pull = -everywhere * (yield users.T @ users) if everywhere else np.zeros(0)
    yield from _solve(items, slice(None), by_item, users, pull, shard.share_of(len(items.vectors)), steps)


def alternate(
    shard: Shard, entries: Entries, users: Side, items: Side, everywhere: float, iterations: int, steps: int,
    is_resumed: bool = False, pose: Callable[[], Generator[np.ndarray, np.ndarray, Side]] | None = None,
) -> Generator[np.ndarray, np.ndarray, None]:  # fmt: skip
    """Minimise the entries' and ridges' costs plus everywhere * (user . item)**2 over all pairs.

    With items that are already trained, the users catch up first, and fewer sweeps follow. `pose` gives the
    users with new ridges and priors before each of their turns.
    """
    by_item = entries.transposed(len(items.vectors))
    if is_resumed:
        iterations = -(-iterations // _RESUMED_ONE_IN)
        solve_users(entries, users, items.vectors, everywhere, 2 * steps)
    for iteration in range(iterations + 1):
        solve_users(entries, (yield from pose()) if pose else users, items.vectors, everywhere, steps)
        if iteration < iterations:
            yield from solve_items(shard, by_item, items, users.vectors, everywhere, steps)
            shard.advanced((iteration + 1) / iterations)
