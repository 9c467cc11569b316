"""The items that are worth scoring for a user: the best by taste among established items, and among new ones."""

from collections.abc import Callable
from functools import partial

import numpy as np

from plotrec.arrays import Arrays
from plotrec.models.blend.parts import UserParts
from plotrec.models.factors import best_by_dot, searchable
from plotrec.models.model import Users

_NEW_FROM = 0.2
_POOLS = {"established": 1, "new": 0.5}


def pools(trained: Arrays, is_candidate: np.ndarray) -> Arrays:
    known, is_new = trained["known"], trained["newness"] >= _NEW_FROM
    vectors = trained["guessed_taste"] * (trained["newness"] * is_new)[:, None]
    vectors[np.searchsorted(known, trained["rated"])] += trained["item_vectors"]
    arrays: Arrays = {}
    for pool, members in zip(_POOLS, (~is_new, is_new), strict=True):
        chosen = np.flatnonzero(members & is_candidate[known])
        found = searchable(vectors[chosen], known[chosen], trained["item_vectors"])
        arrays |= {f"{pool}.{name}": array for name, array in found.items()}
    return arrays


def _pool(load: Callable[[], Arrays], pool: str) -> Arrays:
    return {name.partition(".")[2]: array for name, array in load().items() if name.startswith(f"{pool}.")}


def shortlist(
    load: Callable[[], Arrays], users: Users, length: int, at_least: int, block_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a user's row, ascending, and an unseen candidate."""
    tastes = users._replace(vectors=UserParts.of(users.vectors, load()).taste)
    sizes = {pool: max(at_least, int(share * length)) for pool, share in _POOLS.items()}
    labels = np.hstack(
        [best_by_dot(partial(_pool, load, pool), tastes, k, block_size).labels for pool, k in sizes.items()]
    )
    return np.nonzero(labels >= 0)[0], labels[labels >= 0]
