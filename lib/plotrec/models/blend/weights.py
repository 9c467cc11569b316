"""Regressions on a few signals, summed over shards. Each is drawn towards a starting point, for want of data."""

from collections.abc import Generator

import numpy as np

_MOST_STEPS, _SETTLED = 30, 0.01


def fit_ridge(
    signals: np.ndarray, values: np.ndarray, worths: np.ndarray, start: np.ndarray, ridge: float
) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
    """Weighted least squares. `signals` has a column for each value."""
    sums = yield (signals * worths) @ np.vstack([signals, values - start @ signals]).T
    return start + np.linalg.solve(sums[:, :-1] + ridge * np.eye(len(start)), sums[:, -1])


def fit_choices(
    signals: np.ndarray, who: np.ndarray, hits: np.ndarray, start: np.ndarray, ridge: float
) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
    """Conditional logit (McFadden 1974) by Newton's method: each user picks their hits out of their own columns.

    `who` ascends. A user counts by the square root of their hits, so that the keenest do not decide for everyone.
    """
    starts = np.flatnonzero(np.diff(who, prepend=-1))
    lengths = np.diff(starts, append=len(who))
    hits = (hits / np.repeat(np.sqrt(np.maximum(np.add.reduceat(hits, starts), 1)), lengths)).astype(np.float32)
    picks = np.add.reduceat(hits, starts)
    weights, best, step = start.astype(float), -np.inf, np.zeros(len(start))
    for _ in range(_MOST_STEPS):
        scores = weights.astype(np.float32) @ signals
        scores -= np.repeat(np.maximum.reduceat(scores, starts), lengths)
        totals = np.add.reduceat(chances := np.exp(scores), starts)
        expected = chances * np.repeat(picks / totals, lengths)
        weighted = signals * expected
        means = np.add.reduceat(weighted, starts, axis=1).astype(float)
        curvature = weighted @ signals.T - means / np.maximum(picks, 1e-30) @ means.T
        fit = (hits * scores).sum(dtype=float) - (picks * np.log(totals)).sum(dtype=float)
        sums = yield np.concatenate([[fit], signals @ (hits - expected), curvature.ravel()])
        fit, slope = sums[0] - ridge * np.square(weights - start).sum() / 2, sums[1 : 1 + len(start)]
        if abs(fit - best) < _SETTLED:
            break
        if fit < best:  # the step went too far
            step /= 2
            weights = weights - step
            continue
        curvature = sums[1 + len(start) :].reshape(len(start), -1) + ridge * np.eye(len(start))
        best, step = fit, np.linalg.solve(curvature, slope - ridge * (weights - start))
        weights = weights + step
    return weights
