"""Ratings as models see them. Every statistic here comes from the rows given, so held-out ones cannot leak in."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from plotrec.arrays import Arrays, offsets_of, owners, positions
from plotrec.spark.rounds import Shard, gather


class Profiles(NamedTuple):
    """User n gave `values[offsets[n]:offsets[n + 1]]` to the same run of `items`, which ascend."""

    offsets: np.ndarray
    items: np.ndarray
    """Positions in the catalogue."""
    values: np.ndarray

    @classmethod
    def from_blocks(cls, blocks: list[Arrays], ids: pa.Array) -> "Profiles":
        lengths = np.concatenate([np.diff(block["offsets"]) for block in blocks])
        items = np.concatenate([positions(block["item_ids"], ids)[block["codes"]] for block in blocks])
        return cls(offsets_of(lengths), items, np.concatenate([block["values"] for block in blocks]))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def sums(self) -> np.ndarray:
        return np.bincount(owners(self.offsets), self.values, len(self.offsets) - 1)

    def means(self) -> np.ndarray:
        return self.sums() / np.maximum(self.lengths, 1)

    def keeping(self, wanted: np.ndarray) -> "Profiles":
        """Every user, with only these ratings."""
        return Profiles(offsets_of(wanted)[self.offsets], self.items[wanted], self.values[wanted])

    def part(self, users: slice) -> "Profiles":
        offsets = self.offsets[users.start : users.stop + 1]
        rows = slice(offsets[0], offsets[-1])
        return Profiles(offsets - offsets[0], self.items[rows], self.values[rows])


class Scale(NamedTuple):
    """How the rating values are spread."""

    lowest: float
    highest: float
    mean: float
    deviation: float
    mean_log: float
    """The mean of log(1 + |value|)."""


@dataclass(frozen=True)
class Feedback:
    """One shard's ratings: user n gave `values[offsets[n]:offsets[n + 1]]` to the same run of `items`."""

    offsets: np.ndarray
    items: np.ndarray
    """Numbered among the rated items."""
    values: np.ndarray
    rated: np.ndarray
    """The ascending catalogue positions of the items that any shard has ratings for."""
    item_counts: np.ndarray
    scale: Scale
    explicit: bool

    def liking(self) -> np.ndarray:
        """How much each rating says "more like this", from 0 up; about a half for an ordinary one."""
        if not self.explicit:
            return np.log1p(self.values) / np.float32(2 * self.scale.mean_log or 1)
        return 1 / (1 + np.exp(np.clip(-2 * self.standardised(), -30, 30)))

    def standardised(self) -> np.ndarray:
        """Values with mean 0 and deviation 1, so that one set of defaults suits every rating scale."""
        return (self.values - np.float32(self.scale.mean)) / np.float32(self.scale.deviation)


def _scale(shard: Shard, values: np.ndarray) -> Generator[np.ndarray, np.ndarray, Scale]:
    count, total, logs = yield np.array([len(values), values.sum(), np.log1p(np.abs(values)).sum()])
    (squares,) = yield np.array([np.square(values - total / count).sum()])
    ends = yield from gather(shard, np.array([values.min(), values.max()] if len(values) else []))
    deviation = (squares / count) ** 0.5 if ends.max() > ends.min() else 1
    return Scale(*map(float, (ends.min(), ends.max(), total / count, deviation, logs / count)))


def survey(shard: Shard, profiles: Profiles, size: int, explicit: bool) -> Generator[np.ndarray, np.ndarray, Feedback]:
    """`size` is the catalogue's."""
    scale = yield from _scale(shard, profiles.values)
    counts = yield np.bincount(profiles.items, minlength=size)
    rated, numbers = np.flatnonzero(counts), np.cumsum(counts > 0, dtype=np.int32) - 1
    values = profiles.values.astype(np.float32)
    return Feedback(profiles.offsets, numbers[profiles.items], values, rated, counts[rated], scale, explicit)
