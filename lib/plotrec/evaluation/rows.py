"""One shard's ratings as flat rows, with the hashes that splits are drawn from."""

from dataclasses import dataclass, fields

import numpy as np

from plotrec.kernels.random import stream


def scramble(keys: np.ndarray, *salts: int) -> np.ndarray:
    """Independent hashes for each salt, by SplitMix64's finaliser."""
    keys = keys + stream(*salts)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ keys >> np.uint64(shift)) * np.uint64(factor)
    return keys ^ keys >> np.uint64(31)


def places_within(users: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Each row's place from 0 among its user's rows, by the first key, then the next. `users` ascends."""
    places = np.empty(len(users), np.int64)
    places[np.lexsort([*keys[::-1], users])] = np.arange(len(users)) - np.searchsorted(users, users)
    return places


@dataclass(frozen=True)
class Rows:
    """Sorted by user and then by item."""

    users: np.ndarray
    items: np.ndarray
    values: np.ndarray
    """NaN for an item that was only viewed."""
    times: np.ndarray
    keys: np.ndarray
    """A hash of the two ids."""
    for_training: np.ndarray
    """False for a row of a test part that was given as such."""
    views: np.ndarray

    def __len__(self) -> int:
        return len(self.users)

    def where(self, wanted: np.ndarray) -> "Rows":
        chosen = np.flatnonzero(wanted)
        return Rows(*(getattr(self, field.name)[chosen] for field in fields(self)))
