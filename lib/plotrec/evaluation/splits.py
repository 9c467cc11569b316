"""Which ratings are held out. A split depends on ids, times and the seed; never on rating values or on sharding."""

from collections.abc import Generator
from typing import Literal

import numpy as np
from pydantic import Field

from plotrec.evaluation.rows import Rows, places_within, scramble
from plotrec.options import Options

Choosing = Generator[np.ndarray, np.ndarray, np.ndarray]
_DIGIT_BITS = 4


def _ordered(times: np.ndarray) -> np.ndarray:
    """Unsigned integers in the order of these floats."""
    bits = (times + 0.0).view(np.int64)
    return (bits ^ (bits >> 63 | np.int64(-(2**63)))).view(np.uint64)


def _smallest(keys: list[np.ndarray], groups: np.ndarray, wanted: np.ndarray) -> Choosing:
    """The `wanted[g]` rows of each group g with the smallest keys over all shards, less any that tie at the edge.

    A radix select: each round settles one digit, and only counts cross the network.
    """
    chosen, undecided, wanted = np.zeros(len(groups), bool), np.arange(len(groups)), wanted.astype(np.int64)
    for key in keys:
        for shift in range(64 - _DIGIT_BITS, -1, -_DIGIT_BITS):
            own = groups[undecided].astype(np.int64)
            digits = (key[undecided] >> np.uint64(shift)).astype(np.int64) & (1 << _DIGIT_BITS) - 1
            counts = yield np.bincount(own << _DIGIT_BITS | digits, minlength=len(wanted) << _DIGIT_BITS)
            counts = counts.reshape(len(wanted), -1)
            fits = counts.cumsum(axis=1) <= wanted[:, None]
            wanted -= (counts * fits).sum(axis=1)
            edge = fits.sum(axis=1)[own]
            chosen[undecided[digits < edge]] = True
            undecided = undecided[digits == edge]
    return chosen


class Split(Options):
    kind: Literal["time", "per_user", "folds", "items", "latest_items", "given"] | None = None
    """What to hold out. Unset: `given` with a `test` input, else `time` with timestamps, else `per_user`."""
    share: float = Field(0.2, gt=0, lt=1)
    """The share to hold out: of all ratings for `time`, of each user's for `per_user`, of the items for `items`."""
    folds: int = Field(5, ge=2, le=1000)
    """For `folds`: each rating is held out in one of this many."""
    repeats: int = Field(1, ge=1, le=1000)
    """For `folds`, `per_user` and `items`: draw the split this many times."""
    items: int = Field(500, ge=1)
    """For `latest_items`: how many of the items that were last to get a first rating."""
    revealed: int = Field(0, ge=0)
    """For `items` and `latest_items`: how many of each one's first ratings stay in the training part."""

    @property
    def count(self) -> int:
        repeats = self.repeats if self.kind in ("folds", "per_user", "items") else 1
        return repeats * (self.folds if self.kind == "folds" else 1)

    @property
    def holds_out_items(self) -> bool:
        return self.kind in ("items", "latest_items")

    def __str__(self) -> str:
        shown = f", {self.revealed} ratings revealed" if self.revealed else ""
        names = {
            "time": f"the latest {self.share:.0%} of ratings",
            "per_user": f"{self.share:.0%} of each user's ratings",
            "folds": f"each of {self.folds} folds",
            "items": f"{self.share:.0%} of items{shown}",
            "latest_items": f"the latest {self.items} items{shown}",
        }
        repeated = f", {self.repeats} times" if self.repeats > 1 and self.count > 1 else ""
        return names.get(self.kind or "", "the given test part") + repeated

    def held_out(self, rows: Rows, item_keys: np.ndarray, number: int, seed: int) -> Choosing:
        """A mask of the rows for split `number`. `item_keys` has a hash for every item in the catalogue."""
        match self.kind:
            case "folds":
                repeat, fold = divmod(number, self.folds)
                return scramble(rows.keys, seed, repeat) % np.uint64(self.folds) == fold
            case "per_user":
                counts = np.bincount(rows.users)[rows.users]
                wanted = np.minimum(np.round(self.share * counts), counts - 1)
                return places_within(rows.users, scramble(rows.keys, seed, number)) < wanted
            case "time":
                total = yield np.array([len(rows)])
                return (
                    yield from _smallest([~_ordered(rows.times)], np.zeros(len(rows)), np.round(self.share * total))
                )
            case "items":
                chosen = scramble(item_keys, seed, number) / 2.0**64 < self.share
            case "latest_items":
                chosen = yield from self._latest_items(rows, len(item_keys))
            case _:
                return ~rows.for_training
        shown = (yield from _first_ratings(rows, self.revealed * chosen)) if self.revealed else np.False_
        return chosen[rows.items] & ~shown

    def _latest_items(self, rows: Rows, size: int) -> Choosing:
        first = rows.where((yield from _first_ratings(rows, np.ones(size))))
        is_rated, times = yield np.array([np.bincount(first.items, part, size) for part in (None, first.times)], float)
        rated, chosen = np.flatnonzero(is_rated), np.zeros(size, bool)
        chosen[rated[np.argsort(-times[rated], kind="stable")[: self.items]]] = True
        return chosen


def _first_ratings(rows: Rows, wanted: np.ndarray) -> Choosing:
    return _smallest([_ordered(rows.times), rows.keys], rows.items, wanted)
