"""Matrix factorisation by Gibbs sampling (Salakhutdinov and Mnih 2008), with priors from features (Simm et al. 2017).

    rating = user bias + item bias + p . q + noise of that user's own size

A draw is a least-squares sweep on ratings and priors to which noise has been added (Papandreou and Yuille 2010). The
priors' covariances and the features' ridges are drawn too, so there is no regularisation to set.
"""

from collections.abc import Callable, Generator

import numpy as np

from plotrec.arrays import owners, slices
from plotrec.kernels.pairs import pair_dots, perturb
from plotrec.kernels.random import stream
from plotrec.kernels.simd import aligned_zeros
from plotrec.models.population import ROWS_AT_ONCE, START_SPREAD, Population
from plotrec.models.sweep import Entries, solve_items, solve_users
from plotrec.spark.rounds import Shard

STRETCHES = 4
"""Draws drift by rotation, so they are averaged over this many stretches, whose means are set side by side."""
_USER_BIAS, _ITEM_BIAS = 0, 1
_STEPS, _SETTLING_SWEEPS, _BURN_IN_SHARE = 2, 4, 0.15
_PRIOR_RATINGS_FOR_NOISE = 20


def last_draw(item_factors: np.ndarray) -> np.ndarray:
    """Near enough, from what `sample_factors` returned."""
    return item_factors[:, -item_factors.shape[1] // STRETCHES :] * np.float32(STRETCHES)


def sample_factors(
    shard: Shard, offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, features: tuple[np.ndarray, np.ndarray],
    rank: int, sweeps: int, seed: int, resume: Callable[[np.ndarray], None] | None = None,
) -> Generator[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:  # fmt: skip
    """User and item vectors whose dot product is the mean prediction, for `values` of deviation 1.

    `features` are the shard's users' and all items', from `features_of`. `resume` puts trained items into the start.
    """
    width, count, lengths = rank + 2, len(features[1]), np.diff(offsets)
    item_counts = (yield np.bincount(columns, minlength=count)).copy()
    users = yield from Population.start(features[0], lengths, slice(None), width, _ITEM_BIAS)
    items = yield from Population.start(features[1], item_counts, shard.share_of(count), width, _USER_BIAS)
    alike, own = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1, shard.number])
    items.vectors[:, items.free] = alike.normal(0, START_SPREAD, (count, width - 1))
    if resume:
        resume(items.vectors)

    by_user, raters = Entries(offsets, columns, np.ones_like(values), values.copy()), owners(offsets).astype(np.int32)
    by_item = by_user.transposed(count)
    values_by_item, variance, precisions = by_item.targets.copy(), 0.7, np.full(len(lengths), 1 / 0.7)
    burn_in = max(_SETTLING_SWEEPS, int(_BURN_IN_SHARE * sweeps))
    stretches = np.arange(sweeps - burn_in) * STRETCHES // (sweeps - burn_in)
    means = [np.zeros((size, STRETCHES, width), np.float32) for size in (len(lengths), count)]
    fixed_users, fixed_items = aligned_zeros(len(lengths), width), aligned_zeros(count, width)
    for sweep in range(sweeps):
        if sweep >= _SETTLING_SWEEPS:  # a prior fitted to the random start would hold the factors near it
            for population in (users, items):
                yield from population.draw_prior(alike)
        roots = np.sqrt(precisions, dtype=np.float32)

        whitening, loads = users.whitening((yield from items.second_moment())), lengths * precisions
        np.matmul(items.vectors, whitening.back, out=fixed_items)
        perturb(raters, values, roots, stream(seed, shard.number, sweep, 0), by_user.weights, by_user.targets)
        for rows in slices(len(lengths), ROWS_AT_ONCE):
            side = users.problem(rows, whitening, loads, own)
            solve_users(by_user._replace(offsets=offsets[rows.start : rows.stop + 1]), side, fixed_items, 0, _STEPS)
            np.matmul(side.vectors, whitening.back.T, out=users.vectors[rows])

        whitening = items.whitening((yield from users.second_moment()))
        np.matmul(users.vectors, whitening.back, out=fixed_users)
        side = items.problem(slice(None), whitening, item_counts / variance, alike)
        state = stream(seed, shard.number, sweep, 1)
        perturb(by_item.columns, values_by_item, roots, state, by_item.weights, by_item.targets)
        yield from solve_items(shard, by_item, side, fixed_users, 0, _STEPS)
        np.matmul(side.vectors, whitening.back.T, out=items.vectors)

        if sweep >= _SETTLING_SWEEPS and sweep % 3 == 1:
            misses = np.subtract(values, pair_dots(users.vectors, items.vectors, raters, columns), out=by_user.targets)
            errors = by_user.as_matrix(np.square(misses, out=misses), count) @ np.ones(count, np.float32)
            variance = ((yield np.array([errors.sum(dtype=float)]))[0] + 1) / (item_counts.sum() + 1)
            shape, rate = _PRIOR_RATINGS_FOR_NOISE + lengths, _PRIOR_RATINGS_FOR_NOISE * variance + errors
            precisions = own.gamma(shape / 2, 2 / rate)
        if sweep >= burn_in:
            for mean, population in zip(means, (users, items), strict=True):
                mean[:, stretches[sweep - burn_in]] += population.vectors[:, :width]
        shard.advanced((sweep + 1) / sweeps)
    for mean in means:
        mean /= np.bincount(stretches).astype(np.float32)[:, None]
    return means[0].reshape(-1, STRETCHES * width), means[1].reshape(-1, STRETCHES * width) / np.float32(STRETCHES)
