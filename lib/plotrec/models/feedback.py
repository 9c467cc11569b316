"""Ratings as models see them. Every statistic here comes from the rows given, so held-out ones cannot leak in."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from plotrec.arrays import Arrays, owners
from plotrec.models.graph import Links
from plotrec.models.profiles import Profiles
from plotrec.spark.rounds import Shard, gather
from plotrec.vectors.space import ItemVectors

Spaces = Mapping[str, ItemVectors]
_FAINTEST = 1 / 32  # however old a view is, it still says something
_CHANCE_WHEN_SPARSE = 0.12


class Scale(NamedTuple):
    """How the rating values are spread."""

    lowest: float
    highest: float
    mean: float
    deviation: float
    mean_log: float
    """The mean of log(1 + |value|)."""

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Values with mean 0 and deviation 1, so that one set of defaults suits every rating scale."""
        return (values.astype(np.float32) - np.float32(self.mean)) / np.float32(self.deviation)


@dataclass(frozen=True)
class Setting:
    """What is the same on every shard."""

    size: int
    """Of the catalogue."""
    explicit: bool
    content: Spaces
    """Those that the model asked for."""
    half_life: float = np.inf
    """Of a view, in seconds."""
    earlier: Arrays = field(default_factory=dict)
    """What the model `carries` from the live release, with that one's `rated` as today's positions, or -1."""


@dataclass(frozen=True)
class Feedback:
    """One shard's ratings and views."""

    profiles: Profiles
    setting: Setting
    items: np.ndarray
    """The profiles' items, numbered among the rated ones."""
    rated: np.ndarray
    """The ascending catalogue positions of the items that any shard has ratings or views for."""
    item_counts: np.ndarray
    scale: Scale
    usual_view: float
    """The geometric mean of the profiles' `views`."""
    links: Links | None = None

    @property
    def user_count(self) -> int:
        return len(self.offsets) - 1

    def select(self, users: np.ndarray) -> "Feedback":
        """The users in this mask, with the statistics of all."""
        items, links = self.items[np.repeat(users, self.profiles.lengths)], self.links and self.links.select(users)
        return replace(self, profiles=self.profiles.select(users), items=items, links=links)

    @property
    def offsets(self) -> np.ndarray:
        return self.profiles.offsets

    @property
    def values(self) -> np.ndarray:
        return self.profiles.values.astype(np.float32)

    def standardised(self) -> np.ndarray:
        return self.scale.standardised(self.profiles.values)

    def resume(self, vectors: np.ndarray, earlier: np.ndarray) -> None:
        """Copy rows that follow `setting.earlier`'s rated items into these, which follow today's."""
        items = self.setting.earlier["rated"]
        rows = np.minimum(np.searchsorted(self.rated, items), len(self.rated) - 1)
        is_kept = self.rated[rows] == items
        vectors[rows[is_kept], : earlier.shape[1]] = earlier[is_kept]

    def viewing(self, now: np.ndarray | float) -> np.ndarray:
        """What each row's views say at this time. Twice the views say less than twice as much."""
        assert self.profiles.views is not None and self.profiles.times is not None
        fade = np.exp2(np.minimum(self.profiles.times - now, 0) / self.setting.half_life)
        return np.log2(1 + self.profiles.views / self.usual_view) / 2 * np.maximum(fade, _FAINTEST)

    @cached_property
    def liking(self) -> np.ndarray:
        """How much each row says "more like this", from 0 up; about a half for an ordinary one."""
        if self.setting.explicit:
            liking = 1 / (1 + np.exp(np.clip(-2 * self.standardised(), -30, 30)))
        else:
            liking = np.log1p(self.values) / np.float32(2 * self.scale.mean_log or 1)
        views, times = self.profiles.views, self.profiles.times
        if views is None or times is None:
            return liking
        # Age counts back from the user's own last view, so that someone who has been away keeps their tastes.
        last, users = np.zeros(len(self.offsets) - 1), owners(self.offsets)
        np.maximum.at(last, users[views > 0], times[views > 0])
        return np.where(views > 0, self.viewing(last[users]), liking).astype(np.float32)


def extremes(shard: Shard, values: np.ndarray) -> Generator[np.ndarray, np.ndarray, tuple[float, float]]:
    """The least and the greatest over all shards, or zeros if there are none."""
    ends = yield from gather(shard, np.array([values.min(), values.max()] if len(values) else [], float))
    return (float(ends.min()), float(ends.max())) if len(ends) else (0.0, 0.0)


def sparseness(feedback: Feedback) -> Generator[np.ndarray, np.ndarray, float]:
    """From 1 for sparse data down to 0, as the strongest pattern that chance alone would show grows weaker."""
    (users,), rows = (yield np.array([feedback.user_count])), feedback.item_counts.sum()
    return min(1.0, float((users**0.5 + len(feedback.rated) ** 0.5) ** 2 / rows / _CHANCE_WHEN_SPARSE))


def _scale(shard: Shard, values: np.ndarray) -> Generator[np.ndarray, np.ndarray, Scale]:
    count, total, logs = yield np.array([len(values), values.sum(), np.log1p(np.abs(values)).sum()])
    count = max(count, 1)
    (squares,) = yield np.array([np.square(values - total / count).sum()])
    lowest, highest = yield from extremes(shard, values)
    deviation = (squares / count) ** 0.5 if highest > lowest else 1
    return Scale(*map(float, (lowest, highest, total / count, deviation, logs / count)))


def survey(
    shard: Shard, profiles: Profiles, setting: Setting, links: Links | None = None
) -> Generator[np.ndarray, np.ndarray, Feedback]:
    scale = yield from _scale(shard, profiles.without_views().values)
    views = np.zeros(0) if profiles.views is None else profiles.views[profiles.views > 0]
    viewed, logs = yield np.array([len(views), np.log(views).sum()])
    counts = yield np.bincount(profiles.items, minlength=setting.size)
    rated, numbers = np.flatnonzero(counts), np.cumsum(counts > 0, dtype=np.int32) - 1
    return Feedback(
        profiles, setting, numbers[profiles.items], rated, counts[rated], scale, np.exp(logs / (viewed or 1)), links
    )
