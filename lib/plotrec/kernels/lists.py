"""Work on finished lists: ordering them by rules, and finding reasons for their entries."""

import numpy as np

from plotrec.kernels.jit import inlined, kernel


@inlined
def _dot(vectors: np.ndarray, one: int, other: int) -> np.float32:
    summed, left, right = np.float32(0), vectors[one], vectors[other]
    for d in range(len(left)):
        summed += left[d] * right[d]
    return summed


@inlined
def _keep_if_heavy(keys: np.ndarray, weights: np.ndarray, key: int, weight: float) -> None:
    """Among the few heaviest so far, which are in order."""
    at = len(weights)
    while at > 0 and weight > weights[at - 1]:
        at -= 1
        if at + 1 < len(weights):
            keys[at + 1], weights[at + 1] = keys[at], weights[at]
        keys[at], weights[at] = key, weight


@kernel
def rerank(
    pools: np.ndarray, scores: np.ndarray, penalties: np.ndarray, units: np.ndarray, is_new: np.ndarray,
    new_share: float, k: int,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Pick k from each pool in turn, by score less the row's penalty times the highest cosine to an earlier pick.

    That is maximal marginal relevance (Carbonell and Goldstein 1998). A place goes to a new item whenever the share
    is owed. A pool may repeat an item, and has -1 in unused places.
    """
    picks, values = np.full((len(pools), k), -1, np.int32), np.zeros((len(pools), k), np.float32)
    for row in range(len(pools)):
        pool, nearest, news = pools[row].copy(), np.zeros(pools.shape[1], np.float32), 0
        for place in range(k):
            is_owed, best, best_value = news < int(new_share * (place + 1) + 1e-6), -1, np.float32(0)
            for at in range(len(pool)):
                if pool[at] < 0:
                    continue
                value = np.float32(scores[row, at] - penalties[row] * nearest[at])
                is_other_kind = best >= 0 and is_owed and is_new[pool[at]] != is_new[pool[best]]
                if best < 0 or (is_new[pool[at]] if is_other_kind else value > best_value):
                    best, best_value = at, value
            if best < 0:
                break
            pick = pool[best]
            picks[row, place], values[row, place], news = pick, best_value, news + is_new[pick]
            for at in range(len(pool)):
                if pool[at] == pick:
                    pool[at] = -1
                elif pool[at] >= 0 and penalties[row] > 0:
                    nearest[at] = max(nearest[at], _dot(units, pick, pool[at]))
    return picks, values


@kernel
def strongest_sources(
    offsets: np.ndarray, items: np.ndarray, worths: np.ndarray, vectors: np.ndarray, who: np.ndarray, what: np.ndarray,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """For each pair, the user's items with the highest worth x dot product, or -1; and their shares of all above 0."""
    sources, shares = np.full((len(who), most), -1, np.int32), np.zeros((len(who), most), np.float32)
    for pair in range(len(who)):
        summed, keys, weights = np.float32(1e-30), sources[pair], shares[pair]
        for at in range(offsets[who[pair]], offsets[who[pair] + 1]):
            weight = worths[at] * _dot(vectors, items[at], what[pair])
            summed += max(weight, np.float32(0))
            if weight > weights[most - 1]:
                _keep_if_heavy(keys, weights, items[at], weight)
        weights /= summed
    return sources, shares


@kernel
def heaviest_shared(
    offsets: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int, ones: np.ndarray, others: np.ndarray,
    most: int,
) -> np.ndarray:  # fmt: skip
    """For pairs of sparse rows, the columns with the highest products, or -1. Quickest if `ones` is sorted."""
    found, weights = np.full((len(ones), most), -1, np.int32), np.zeros(most, np.float32)
    spread, last = np.zeros(width, np.float32), -1
    for pair in range(len(ones)):
        if ones[pair] != last:
            if last >= 0:
                spread[columns[offsets[last] : offsets[last + 1]]] = 0
            last = ones[pair]
            spread[columns[offsets[last] : offsets[last + 1]]] = values[offsets[last] : offsets[last + 1]]
        weights[:] = 0
        for at in range(np.uint64(offsets[others[pair]]), np.uint64(offsets[others[pair] + 1])):
            weight = values[at] * spread[np.uint32(columns[at])]
            if weight > weights[most - 1]:
                _keep_if_heavy(found[pair], weights, columns[at], weight)
    return found
