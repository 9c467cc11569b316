"""The users or the items in Gibbs sampling, with the prior that their vectors are drawn from."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg

from plotrec.arrays import slices
from plotrec.kernels.simd import aligned_zeros
from plotrec.models.sweep import Side

START_SPREAD, _PRIOR_VARIANCE = 0.2, 0.02
ROWS_AT_ONCE = 2048
"""Few enough to stay in cache, so that nothing the size of all users is needed twice."""


def features_of(*columns: np.ndarray) -> np.ndarray:
    """These columns or matrices side by side, after a column of ones."""
    parts = [part if part.ndim > 1 else part[:, None] for part in (np.ones(len(columns[0])), *columns)]
    return np.concatenate(parts, axis=1, dtype=np.float32)


class Whitening(NamedTuple):
    """Coordinates in which the prior has variance 1 and the normal equations are nearly diagonal.

    There, two steps solve them. Partners' vectors go there by `back`, and solutions return by its transpose.
    """

    there: np.ndarray
    back: np.ndarray
    slopes: np.ndarray
    is_free: np.ndarray
    spread: np.ndarray


@dataclass
class Population:
    """The users of a shard, or all items."""

    vectors: np.ndarray
    free: np.ndarray
    """The coordinates that are not held at 1 to carry the other side's bias."""
    features: np.ndarray
    counts: np.ndarray
    counted: slice
    """The rows that this shard adds to sums over the whole population."""
    gram: np.ndarray
    ridges: np.ndarray
    slopes: np.ndarray
    root: np.ndarray
    """Of the prior's covariance."""

    @classmethod
    def start(
        cls, features: np.ndarray, counts: np.ndarray, counted: slice, width: int, held: int
    ) -> Generator[np.ndarray, np.ndarray, "Population"]:
        """`features` come from `features_of`, and are centred in place."""
        own = features[counted]
        sums = yield own.sum(axis=0, dtype=np.float64)
        features[:, 1:] -= sums[1:] / sums[0]
        wide = (own[rows].astype(np.float64) for rows in slices(len(own), ROWS_AT_ONCE))
        gram = (yield sum((part.T @ part for part in wide), np.zeros((own.shape[1],) * 2))).copy()
        vectors, free = aligned_zeros(len(features), width), np.flatnonzero(np.arange(width) != held)
        vectors[:, held] = 1
        slopes, root = np.zeros((len(gram), width - 1)), START_SPREAD * np.eye(width - 1)
        return cls(vectors, free, features, counts, counted, gram, np.diag(gram) / 10 + 1e-3, slopes, root)

    def draw_prior(self, rng: np.random.Generator) -> Generator[np.ndarray, np.ndarray, None]:
        """`rng` must be in the same state on every shard."""
        vectors, size = self.vectors[self.counted], len(self.free)
        sums = yield np.vstack([self.features[self.counted].T @ vectors, (vectors.T @ vectors)[self.free]])
        cross, squares = np.split(sums[:, self.free].astype(np.float64), [len(self.gram)])
        normal = self.gram + np.diag(self.ridges)
        lower = np.linalg.cholesky(normal)
        whitened = scipy.linalg.solve_triangular(lower, cross, lower=True)
        noise = rng.standard_normal(cross.shape) @ self.root.T
        self.slopes = scipy.linalg.solve_triangular(lower.T, whitened + noise)

        # What is left to explain, the ridges' cost included; rounding must not leave it below zero.
        sizes, axes = np.linalg.eigh(squares - whitened.T @ whitened + noise.T @ noise)
        scatter_root = axes * np.sqrt(np.maximum(sizes, 0) + size * _PRIOR_VARIANCE)
        freedom = size + self.gram[0, 0] + len(self.gram) - np.arange(size)
        bartlett = np.tril(rng.standard_normal((size, size)), -1) + np.diag(np.sqrt(rng.chisquare(freedom)))
        self.root = scatter_root @ np.linalg.inv(bartlett).T
        self.ridges = rng.gamma(1 + size / 2, 2 / (0.02 + np.square(np.linalg.solve(self.root, self.slopes.T)).sum(0)))

    def second_moment(self) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
        """Of the vectors, over all ratings."""
        vectors, counts = self.vectors[self.counted], self.counts[self.counted].astype(np.float32)
        squares = np.zeros((vectors.shape[1],) * 2)
        for rows in slices(len(vectors), ROWS_AT_ONCE):
            squares += (vectors[rows].T * counts[rows]) @ vectors[rows]
        sums = yield np.vstack([squares, np.full(vectors.shape[1], counts.sum())])
        return sums[:-1] / max(sums[-1, 0], 1)

    def whitening(self, moment: np.ndarray) -> Whitening:
        """`moment` is the partners' second moment."""
        free, width = np.ix_(self.free, self.free), self.vectors.shape[1]
        back, spread, is_free = np.eye(width), np.zeros(width), np.isin(np.arange(width), self.free)
        spread[self.free], axes = np.linalg.eigh(self.root.T @ moment[free] @ self.root)
        back[free] = self.root @ axes
        there = np.linalg.inv(back).T
        parts = there, back, self.slopes @ there[self.free], is_free, np.maximum(spread, 0)
        return Whitening(*(part.astype(np.float32) for part in parts))

    def problem(self, rows: slice, whitening: Whitening, loads: np.ndarray, rng: np.random.Generator) -> Side:
        """The least-squares problem whose solution is a draw of these rows."""
        shape = self.vectors[rows].shape
        vectors = np.matmul(self.vectors[rows], whitening.there, out=aligned_zeros(*shape))
        prior = rng.standard_normal(shape, np.float32)
        prior += self.features[rows] @ whitening.slopes
        return Side(vectors, np.ones(shape[0]), whitening.is_free, prior, (loads[rows], whitening.spread))
