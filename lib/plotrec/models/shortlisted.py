"""Models whose pairs are costly to score, and are worked out a tile at a time."""

from abc import ABC
from collections.abc import Callable, Iterator

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays
from plotrec.models.model import Model, Users
from plotrec.models.serving import most_liked
from plotrec.search.topk import Ranking, Selector

_TILE = 2_000_000


def in_tiles(targets: np.ndarray, width: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each tile of `width` columns: its distinct targets, the pairs that ask about them, and those pairs' rows."""
    order, step = np.argsort(targets, kind="stable"), max(1, _TILE // max(width, 1))
    starts = np.flatnonzero(np.diff(targets[order], prepend=-1))
    bounds = np.append(starts, len(order))
    for first in range(0, len(starts), step):
        own = bounds[first : first + step + 1]
        yield targets[order[own[:-1]]], order[own[0] : own[-1]], np.repeat(np.arange(len(own) - 1), np.diff(own))


class Shortlisted(Model, ABC):
    shortlist: int = Field(5000, ge=1)
    """Recommendations are chosen from this many of the most liked candidates, since each pair is costly to score."""

    @property
    def targets_are_items(self) -> bool:
        return True

    def best_items(self, load: Callable[[], Arrays], users: Users, k: int, block_size: int) -> Ranking:
        prepared, count = load(), len(users.vectors)
        labels = most_liked(prepared, self.shortlist).labels
        best = Selector(users.seen, k, len(labels))
        # Each target comes up in one call only, so its similarities are worked out once.
        rows = max(1, count if self.targets_are_items else _TILE // max(len(labels), 1))
        for first in range(0, count, rows):
            who = np.arange(first, min(first + rows, count))
            for what in np.array_split(labels, 1 + len(labels) * len(who) // _TILE):
                scores = self.score(prepared, users, np.repeat(who, len(what)), np.tile(what, len(who)))
                best.offer(first, what, scores.reshape(len(who), len(what)))
        return best.ranking()
