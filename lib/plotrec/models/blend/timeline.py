"""Where in the whole stream of ratings a moment falls."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from plotrec.arrays import owners
from plotrec.evaluation.rows import scramble
from plotrec.ingest.dates import DAY
from plotrec.models.feedback import Feedback, extremes
from plotrec.models.profiles import Profiles
from plotrec.spark.rounds import Shard, gather

ERAS = 16
_MARKS = 20_000


def lots(keys: np.ndarray, *salts: int) -> np.ndarray:
    """For each key a number from 0 to 1, as if by chance."""
    return (scramble(keys.astype(np.uint64), *salts) >> np.uint64(40)).astype(np.float32) / 2**24


def user_keys(profiles: Profiles) -> np.ndarray:
    """A hash of each history, which is the same on whichever shard the user is.

    A shard's users with the same history get different keys. Otherwise a small sample could take in at one stroke all
    who rated nothing but the one film.
    """
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(scramble(profiles.items.astype(np.uint64), 0))])
    keys = np.diff(sums[profiles.offsets])
    order = np.argsort(keys, kind="stable")
    repeats = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    keys[order] += repeats.astype(np.uint64) << np.uint64(32)  # above the item positions that `row_lots` adds
    return keys


def row_lots(profiles: Profiles, seed: int) -> np.ndarray:
    return lots(np.repeat(user_keys(profiles), profiles.lengths) + profiles.items.astype(np.uint64), seed)


@dataclass(frozen=True)
class Timeline:
    ages: np.ndarray
    """For each row, the share of all ratings that came later. Without times that is a half."""
    order: np.ndarray
    """The rows with each user's oldest first, and by chance where times do not say."""
    now: float | None
    """The newest time, if there are different ones."""

    def by_era(self, keys: np.ndarray, count: int) -> np.ndarray:
        """For each of `count` keys, its rows in each era. Eras have equally many ratings."""
        eras = np.minimum(self.ages * ERAS, ERAS - 1).astype(np.int64)
        return np.bincount(keys.astype(np.int64) * ERAS + eras, minlength=count * ERAS).reshape(count, ERAS)

    def presence(self, profiles: Profiles, days: float) -> np.ndarray:
        """For each user, the days on which they rated something, each counting less the longer ago it is."""
        if self.now is None or profiles.times is None:
            return np.zeros(len(profiles.lengths))
        ago, users = (self.now - profiles.times[self.order]) // DAY, owners(profiles.offsets)
        is_first = (np.diff(ago, prepend=-1) != 0) | (np.diff(users, prepend=-1) != 0)
        return np.bincount(users[is_first], np.exp(-ago[is_first] / days), len(profiles.lengths))


def chart(shard: Shard, feedback: Feedback, seed: int) -> Generator[np.ndarray, np.ndarray, Timeline]:
    profiles, times = feedback.profiles, feedback.profiles.times
    chance = row_lots(profiles, seed)
    first, last = yield from extremes(shard, np.zeros(0) if times is None else times)
    if times is None or first == last:
        return Timeline(np.full(len(chance), 0.5, np.float32), profiles.order_by(chance), None)
    (count,) = yield np.array([len(times)])
    marks = np.sort((yield from gather(shard, times[chance < _MARKS / count])))
    later = len(marks) - np.searchsorted(marks, times, "right").astype(np.float32)
    return Timeline(later / max(len(marks), 1), profiles.order_by(times, chance), last)
