"""Learning to rank from pairs (Rendle et al. 2009): drawing an item and a worse one, and a step on each pair."""

import numpy as np

from plotrec.kernels.jit import inlined, kernel
from plotrec.kernels.random import advance, below
from plotrec.kernels.simd import LANES, fma, load, prefetch, splat, store, total

OWN, NONE = 0, 4
"""A user's items fall into classes, best first. Those between these two hold what their friends have consumed."""
WEAK, STRONG = 1, 2
USER, BETTER, WORSE, CLASSES, SUPPORT = range(5)
"""The columns of a pair. CLASSES is 8 x the better one's + the worse one's; SUPPORT counts the worse one's fans."""
_CONSUMED = 4
_TRIES, _LOOK_AHEAD = 30, 6


@inlined
def _unmarked(marks: np.ndarray, state: np.uint64) -> tuple[int | np.int64, np.uint64]:
    for _ in range(_TRIES):
        state = advance(state)
        item = below(state, len(marks))
        if not marks[item]:
            return item, state
    return -1, state


@kernel
def draw_pairs(
    users: np.ndarray, draws: np.ndarray, offsets: np.ndarray, items: np.ndarray, link_offsets: np.ndarray,
    friends: np.ndarray, ties: np.ndarray, their_offsets: np.ndarray, their_items: np.ndarray, classes: np.ndarray,
    is_chain: bool, marks: np.ndarray, state: np.uint64,
) -> np.ndarray:  # fmt: skip
    """A draw takes an item from each class that has any. Each is paired with the one before, or else with the first.

    `classes` says where an item goes, by the sum of the kinds of `ties` that lead to it. `marks` has a zero for each
    item, and is left so. A user's classes last only while that user is drawn for, so no join is ever stored.
    """
    pairs, count = np.empty((draws.sum() * (classes.max() + 1), 5), np.int32), 0
    members, sizes = np.empty((NONE + 1, len(marks) + 1), np.int32), np.zeros(NONE + 1, np.int64)
    touched = members[NONE]
    for place, user in enumerate(users):
        sizes[:] = 0
        for at in range(offsets[user], offsets[user + 1]):
            marks[items[at]], members[OWN, sizes[OWN]] = _CONSUMED, items[at]
            sizes[OWN] += 1
        found = np.uint64(0)
        for link in range(link_offsets[user], link_offsets[user + 1]):
            tie = ties[link]
            for item in their_items[their_offsets[friends[link]] : their_offsets[friends[link] + 1]]:
                mark, touched[found] = marks[np.uint32(item)], item
                found += np.uint64(mark == 0)  # a branch here would often be guessed wrong
                marks[np.uint32(item)] = (mark | tie) + 8  # the higher bits count friends
        sizes[NONE] = found
        for kind in range(1, classes.max() + 1 if found else 0):
            own, found = members[kind], np.uint64(0)
            for item in touched[: sizes[NONE]]:
                own[found] = item
                found += np.uint64(classes[np.uint32(marks[np.uint32(item)] & (WEAK | STRONG))] == kind)
            sizes[kind] = found

        for _ in range(draws[place]):
            better = better_kind = -1
            for kind in range(NONE + 1):
                if kind == NONE:
                    item, state = _unmarked(marks, state)
                elif sizes[kind]:
                    state = advance(state)
                    item = members[kind, below(state, sizes[kind])]
                else:
                    continue
                if better >= 0 and item >= 0:
                    pairs[count, USER], pairs[count, BETTER], pairs[count, WORSE] = user, better, item
                    pairs[count, CLASSES], pairs[count, SUPPORT] = 8 * better_kind + kind, marks[item] >> 3
                    count += 1
                if is_chain or better < 0:
                    better, better_kind = item, kind
        for kind in (OWN, NONE):
            for item in members[kind, : sizes[kind]]:
                marks[np.uint32(item)] = 0
    return pairs[:count]


@kernel
def ascend(
    pairs: np.ndarray, scales: np.ndarray, users: np.ndarray, items: np.ndarray, user_rates: np.ndarray,
    item_rates: np.ndarray, ridge: float,
) -> np.ndarray:  # fmt: skip
    """A step up log sig(scale * lead) - ridge / 2 * the three squared lengths. Returns each lead, p . (better - worse).

    Pairs are taken in strides, so that one step seldom has to wait for the last. A rate of 0 holds a coordinate still.
    """
    width, shrink, leads = users.shape[1], splat(ridge), np.empty(len(pairs), np.float32)
    stride = 1 + len(pairs) // 64
    for start in range(stride):
        for at in range(start, len(pairs), stride):
            ahead = at + _LOOK_AHEAD * stride
            ahead = ahead if ahead < len(pairs) else at
            for d in range(0, width, 16):
                prefetch(items, pairs[ahead, BETTER] * width + d)
                prefetch(items, pairs[ahead, WORSE] * width + d)
            own, better, worse = pairs[at, USER] * width, pairs[at, BETTER] * width, pairs[at, WORSE] * width
            products = splat(0)
            for d in range(0, width, LANES):
                products = fma(load(users, own + d), load(items, better + d) - load(items, worse + d), products)
            leads[at] = lead = total(products)
            pull = splat(scales[at] / (np.float32(1) + np.exp(scales[at] * lead)))
            for d in range(0, width, LANES):
                p, q, r = load(users, own + d), load(items, better + d), load(items, worse + d)
                store(users, own + d, fma(load(user_rates, d), pull * (q - r) - shrink * p, p))
                store(items, better + d, fma(load(item_rates, d), pull * p - shrink * q, q))
                store(items, worse + d, r - load(item_rates, d) * (pull * p + shrink * r))
    return leads
