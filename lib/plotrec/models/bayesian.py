"""Matrix factorisation by Gibbs sampling (Salakhutdinov and Mnih 2008), with priors from features (Simm et al. 2017).

    rating = user bias + item bias + p . q + noise of that user's own size

A draw is a least-squares sweep on ratings and priors to which noise has been added (Papandreou and Yuille 2010). The
priors' covariances and the features' ridges are drawn too, so there is no regularisation to set.
"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from plotrec.arrays import owners
from plotrec.kernels.pairs import pair_dots, perturb
from plotrec.kernels.random import stream
from plotrec.kernels.simd import aligned_zeros
from plotrec.models.sweep import Entries, Side, solve_items, solve_users
from plotrec.spark.rounds import Shard

STRETCHES = 4
"""Draws drift by rotation, so they are averaged over this many stretches, whose means are set side by side."""
_USER_BIAS, _ITEM_BIAS = 0, 1
_STEPS, _SETTLING_SWEEPS, _BURN_IN_SHARE = 2, 4, 0.15
_START_SPREAD, _PRIOR_VARIANCE = 0.2, 0.02
_PRIOR_RATINGS_FOR_NOISE = 20

Summing = Generator[np.ndarray, np.ndarray, None]


@dataclass
class _Population:
    """The users of a shard, or all items, with the prior that their vectors are drawn from."""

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
    ) -> Generator[np.ndarray, np.ndarray, "_Population"]:
        features = np.column_stack([np.ones(len(features), np.float32), features.astype(np.float32)])
        sums = yield features[counted].sum(axis=0, dtype=np.float64)
        features[:, 1:] -= sums[1:] / sums[0]
        wide = features[counted].astype(np.float64)
        gram = (yield wide.T @ wide).copy()
        vectors, free = aligned_zeros(len(features), width), np.flatnonzero(np.arange(width) != held)
        vectors[:, held] = 1
        slopes, root = np.zeros((len(gram), width - 1)), _START_SPREAD * np.eye(width - 1)
        return cls(vectors, free, features, counts, counted, gram, np.diag(gram) / 10 + 1e-3, slopes, root)

    def draw_prior(self, rng: np.random.Generator) -> Summing:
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
        sums = yield np.vstack([(vectors.T * counts) @ vectors, np.full(vectors.shape[1], counts.sum())])
        return sums[:-1].astype(np.float64) / max(sums[-1, 0], 1)

    def whitened(
        self, partners: "_Population", moment: np.ndarray, loads: np.ndarray, rng: np.random.Generator
    ) -> tuple[Side, np.ndarray, np.ndarray]:
        """The least-squares problem of a draw, the partners' vectors for it, and the way back from its coordinates.

        In those the prior has variance 1 and the normal equations are nearly diagonal, so two steps solve them.
        """
        free, shape, width = np.ix_(self.free, self.free), self.vectors.shape, self.vectors.shape[1]
        back, spread, is_free = np.eye(width), np.zeros(width), np.isin(np.arange(width), self.free)
        spread[self.free], axes = np.linalg.eigh(self.root.T @ moment[free] @ self.root)
        back[free] = self.root @ axes
        there = np.linalg.inv(back).T
        vectors = np.matmul(self.vectors, there.astype(np.float32), out=aligned_zeros(*shape))
        fixed = np.matmul(partners.vectors, back.astype(np.float32), out=aligned_zeros(*partners.vectors.shape))
        prior = rng.standard_normal(shape, np.float32)
        prior += self.features @ (self.slopes @ there[self.free]).astype(np.float32)
        side = Side(vectors, np.ones(shape[0]), is_free.astype(np.float32), prior, (loads, np.maximum(spread, 0)))
        return side, fixed, back.T.astype(np.float32)


def sample_factors(
    shard: Shard, offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, features: tuple[np.ndarray, np.ndarray],
    rank: int, sweeps: int, seed: int,
) -> Generator[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:  # fmt: skip
    """User and item vectors whose dot product is the mean prediction, for `values` of deviation 1.

    `features` are the shard's users' and all items'.
    """
    width, count, lengths = rank + 2, len(features[1]), np.diff(offsets)
    item_counts = (yield np.bincount(columns, minlength=count)).copy()
    users = yield from _Population.start(features[0], lengths, slice(None), width, _ITEM_BIAS)
    items = yield from _Population.start(features[1], item_counts, shard.share_of(count), width, _USER_BIAS)
    alike, own = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1, shard.number])
    items.vectors[:, items.free] = alike.normal(0, _START_SPREAD, (count, width - 1))

    by_user, raters = Entries(offsets, columns, np.ones_like(values), values.copy()), owners(offsets).astype(np.int32)
    by_item = by_user.transposed(count)
    values_by_item, variance, precisions = by_item.targets.copy(), 0.7, np.full(len(lengths), 1 / 0.7)
    burn_in = max(_SETTLING_SWEEPS, int(_BURN_IN_SHARE * sweeps))
    stretches = np.arange(sweeps - burn_in) * STRETCHES // (sweeps - burn_in)
    means = [np.zeros((size, STRETCHES, width), np.float32) for size in (len(lengths), count)]
    for sweep in range(sweeps):
        if sweep >= _SETTLING_SWEEPS:  # a prior fitted to the random start would hold the factors near it
            for population in (users, items):
                yield from population.draw_prior(alike)
        roots = np.sqrt(precisions, dtype=np.float32)

        side, fixed, back = users.whitened(items, (yield from items.second_moment()), lengths * precisions, own)
        perturb(raters, values, roots, stream(seed, shard.number, sweep, 0), by_user.weights, by_user.targets)
        solve_users(by_user, side, fixed, 0, _STEPS)
        np.matmul(side.vectors, back, out=users.vectors)

        side, fixed, back = items.whitened(users, (yield from users.second_moment()), item_counts / variance, alike)
        state = stream(seed, shard.number, sweep, 1)
        perturb(by_item.columns, values_by_item, roots, state, by_item.weights, by_item.targets)
        yield from solve_items(shard, by_item, side, fixed, 0, _STEPS)
        np.matmul(side.vectors, back, out=items.vectors)

        if sweep >= _SETTLING_SWEEPS and sweep % 3 == 1:
            errors = np.square(values - pair_dots(users.vectors, items.vectors, raters, columns))
            errors = np.bincount(raters, errors, len(lengths))
            variance = ((yield np.array([errors.sum()]))[0] + 1) / (item_counts.sum() + 1)
            shape, rate = _PRIOR_RATINGS_FOR_NOISE + lengths, _PRIOR_RATINGS_FOR_NOISE * variance + errors
            precisions = own.gamma(shape / 2, 2 / rate)
        if sweep >= burn_in:
            stretch = stretches[sweep - burn_in]
            for mean, population in zip(means, (users, items), strict=True):
                mean[:, stretch] += population.vectors[:, :width] / np.float32(np.sum(stretches == stretch))
        shard.advanced((sweep + 1) / sweeps)
    return means[0].reshape(-1, STRETCHES * width), means[1].reshape(-1, STRETCHES * width) / np.float32(STRETCHES)
