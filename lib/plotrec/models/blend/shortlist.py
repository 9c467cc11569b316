"""The items that are worth scoring for a user: the best by taste among old and new items, and friends' favourites."""

from collections.abc import Callable
from functools import partial

import numpy as np

from plotrec.arrays import Arrays, look_up, owners
from plotrec.models.blend.friends import Friends
from plotrec.models.blend.parts import UserParts
from plotrec.models.blend.signals import OF_FRIENDS
from plotrec.models.factors import best_by_dot, searchable
from plotrec.models.model import Users

_NEW_FROM = 0.2
_FRIENDS_TASTE = np.float32(0.2)  # a user's own taste is the longer the more they have rated
_POOLS = {"established": 1, "new": 0.5}


def tastes_of(trained: Arrays) -> np.ndarray:
    """Of the known items. A new one's leans on the guess from its content."""
    vectors = trained["guessed_taste"] * (trained["newness"] * (trained["newness"] >= _NEW_FROM))[:, None]
    vectors[np.searchsorted(trained["known"], trained["rated"])] += trained["item_vectors"]
    return vectors


def pools(trained: Arrays, is_candidate: np.ndarray) -> Arrays:
    known, is_new, vectors = trained["known"], trained["newness"] >= _NEW_FROM, tastes_of(trained)
    arrays: Arrays = {"may_be_listed": is_candidate}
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
    taste, friends = UserParts.of(users.vectors, load()).taste, Friends.of(users.vectors, load())
    if friends:
        is_heeded = (users.profiles.lengths == 0) | load()["ranking_weights"][:2, OF_FRIENDS].any()
        friends = friends._replace(liking=friends.liking * is_heeded[:, None])
        taste = taste + _FRIENDS_TASTE * friends.taste * is_heeded[:, None]
    tastes = users._replace(vectors=taste)
    sizes = {pool: max(at_least, int(share * length)) for pool, share in _POOLS.items()}
    labels = np.hstack(
        [best_by_dot(partial(_pool, load, pool), tastes, k, block_size).labels for pool, k in sizes.items()]
    )
    who, what = np.nonzero(labels >= 0)[0], labels[labels >= 0]
    if not friends:
        return who, what
    (fans, liked, _), seen = friends.liked_pairs(), users.seen
    is_seen = look_up(owners(seen.offsets), seen.labels, np.ones(len(seen.labels), bool), fans, liked)
    more = (fans << 32 | liked)[(load()["may_be_listed"][liked] > 0) & ~is_seen]
    return np.divmod(np.union1d(who << 32 | what, more), 1 << 32)
