"""Users' histories, as sparse rows."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from plotrec.arrays import Arrays, offsets_of, owners, positions
from plotrec.evaluation.rows import scramble
from plotrec.kernels.pairs import sort_runs


class Profiles(NamedTuple):
    """User n gave `values[offsets[n]:offsets[n + 1]]` to the same run of `items`, which ascend."""

    offsets: np.ndarray
    items: np.ndarray
    """Positions in the catalogue."""
    values: np.ndarray
    """NaN for an item that was only viewed."""
    times: np.ndarray | None = None
    """In seconds: of the rating, or of the last view."""
    views: np.ndarray | None = None
    """The summed weight of the views, as it was at the last one; 0 for a rating."""

    @classmethod
    def from_blocks(cls, blocks: list[Arrays], ids: pa.Array) -> "Profiles":
        def joined(name: str) -> np.ndarray:
            return np.concatenate([block[name] for block in blocks])

        lengths = np.concatenate([np.diff(block["offsets"]) for block in blocks])
        items = np.concatenate([positions(block["item_ids"], ids)[block["codes"]] for block in blocks])
        extras = (joined(name) if name in blocks[0] else None for name in ("timestamp", "views"))
        return cls(offsets_of(lengths), items, joined("values"), *extras)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def sparse(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.offsets, self.items, self.values

    def sums(self) -> np.ndarray:
        return np.bincount(owners(self.offsets), self.values, len(self.offsets) - 1).astype(float)  # int if empty

    def means(self) -> np.ndarray:
        return self.sums() / np.maximum(self.lengths, 1)

    def _with_rows(self, offsets: np.ndarray, rows: np.ndarray | slice) -> "Profiles":
        extras = (column if column is None else column[rows] for column in (self.times, self.views))
        return Profiles(offsets, self.items[rows], self.values[rows], *extras)

    def keeping(self, wanted: np.ndarray) -> "Profiles":
        """Every user, with only these ratings."""
        return self._with_rows(offsets_of(wanted)[self.offsets], wanted)

    def without_views(self) -> "Profiles":
        return self if self.views is None else self.keeping(self.views == 0)._replace(views=None)

    def select(self, users: np.ndarray) -> "Profiles":
        """The users in this mask."""
        return self._with_rows(offsets_of(self.lengths[users]), np.repeat(users, self.lengths))

    def part(self, users: slice) -> "Profiles":
        offsets = self.offsets[users.start : users.stop + 1]
        return self._with_rows(offsets - offsets[0], slice(offsets[0], offsets[-1]))

    def latest(self, most: int) -> "Profiles":
        """Every user, with at most this many rows: the newest, and as if by chance where times do not say."""
        too_long = np.flatnonzero(self.lengths > most)
        if not len(too_long):
            return self
        wanted = np.ones(len(self.items), bool)
        for rows in map(slice, self.offsets[too_long], self.offsets[too_long + 1]):
            keys = [
                scramble(self.items[rows].astype(np.uint64), 0),
                *([] if self.times is None else [self.times[rows]]),
            ]
            wanted[rows][np.lexsort(keys)[:-most]] = False
        return self.keeping(wanted)

    def order_by(self, *keys: np.ndarray) -> np.ndarray:
        """The rows with each user's sorted by the first key, then the next."""
        order = np.arange(len(self.items))
        for key in reversed(keys):
            sort_runs(np.array(self.offsets), key.astype(np.float64), order)
        return order
