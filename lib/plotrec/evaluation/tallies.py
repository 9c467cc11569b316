"""Metrics by segment, summed into random groups of users; and estimates with intervals from those sums."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np
import scipy.special

from plotrec.evaluation.answers import Judged
from plotrec.evaluation.metrics import COVERAGE, SUMS, Metric

GROUPS = 100
_EDGES, _BANDS = (1, 10, 100), ("no", "1 to 9", "10 to 99", "100 or more")
SEGMENTS = ("all", *(f"{side} with {band} ratings" for side in ("items", "users") for band in _BANDS))


def no_tallies(metrics: int) -> np.ndarray:
    return np.zeros((len(SEGMENTS), metrics, SUMS, GROUPS))


def _coverage(judged: Judged, k: int, counted: np.ndarray) -> Generator[np.ndarray, np.ndarray, tuple[int, ...]]:
    users, items = judged.listed(k)
    times_listed = yield np.bincount(items[counted[users]], minlength=len(judged.item_bits))
    covered = int(np.count_nonzero(times_listed[judged.candidates]))
    return covered, len(judged.candidates), 0, 0, len(judged.candidates)


def tally(
    judged: Judged, metrics: dict[int, Metric], item_counts: np.ndarray, is_first_shard: bool, into: np.ndarray
) -> Generator[np.ndarray, np.ndarray, None]:
    """Add one shard's part for the metrics, which are keyed by their place in `into`. It may have fewer segments."""
    user_counts = np.bincount(judged.train.users, minlength=judged.user_count)
    item_band = np.digitize(item_counts[judged.test.items], _EDGES)
    user_band = np.digitize(user_counts[judged.test.users], _EDGES)
    bands = [band == number for band in (item_band, user_band) for number in range(len(_BANDS))]
    groups, is_known = (judged.user_keys % np.uint64(GROUPS)).astype(np.int64), user_band > 0
    for place, metric in metrics.items():
        if metric.name == COVERAGE:
            totals = yield from _coverage(judged, metric.k, judged.by_user(judged.is_relevant, is_known) > 0)
            into[0, place, :, 0] += np.multiply(totals, is_first_shard)
            continue
        for segment, rows in enumerate([np.ones(len(is_known), bool), *bands][: len(into)]):
            # Most models give all new users one list, so those count only in their own segment.
            if not metric.is_of_ratings and segment <= len(_BANDS):
                rows = rows & is_known
            if rows.any():
                into[segment, place] += [np.bincount(groups, sums, GROUPS) for sums in metric.sums(judged, rows)]


class Estimate(NamedTuple):
    value: float
    low: float | None
    high: float | None
    behind_best: bool | None
    """Whether the interval of the difference from the best contender, over the same users, leaves out 0."""
    measured: int


def _reach(left_out: np.ndarray) -> float | None:
    """Half of a 95% interval, from a value as it is without each group of users in turn (a jackknife).

    A user is in the same group in every split, so repeating a split does not pass for having more users.
    """
    if len(left_out) < 2 or np.isnan(left_out).any():
        return None
    return float(scipy.special.stdtrit(len(left_out) - 1, 0.975) * np.sqrt((len(left_out) - 1) * left_out.var()))


def estimates(metric: Metric, tallies: np.ndarray) -> dict[int, Estimate]:
    """From contenders x SUMS x GROUPS, for each contender that has a value."""
    sums = tallies[:, :, tallies[:, -1].any(axis=0)].transpose(1, 0, 2)
    totals, found = sums.sum(axis=2), {}
    values, left_out = metric.value(totals), metric.value(totals[:, :, None] - sums)
    for place in np.flatnonzero(~np.isnan(values)).tolist():
        best, value = np.nanargmin(values if metric.lower_is_better else -values), float(values[place])
        reach, paired = _reach(left_out[place]), _reach(left_out[place] - left_out[best])
        low, high = (None, None) if reach is None else (value - reach, value + reach)
        behind = None if paired is None else bool(abs(value - values[best]) > paired)
        found[place] = Estimate(value, low, high, behind, round(totals[-1, place]))
    return found
