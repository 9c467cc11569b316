"""Finding a dictionary's phrases among words, with a step for each word of the longest phrase."""

from collections.abc import Sequence

import numpy as np

from plotrec.arrays import owners


def _longest(offsets: np.ndarray, words: np.ndarray, phrases: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    """For each word, the longest phrase that starts there, or -1; and where that ends."""
    edges: dict[int, int] = {}
    finished = np.full(1 + sum(map(len, phrases)), -1)
    for number, phrase in enumerate(phrases):
        node = 0
        for word in phrase:
            node = edges.setdefault(node << 32 | word, 1 + len(edges))
        finished[node] = number
    keys, children = np.array([*sorted(edges.items()), (np.iinfo(np.int64).max, 0)]).T
    found, ends, limits = np.full(len(words), -1), np.arange(len(words)), offsets[1:][owners(offsets)]
    starts, nodes, length = np.arange(len(words)), np.zeros(len(words), np.int64), 0
    while len(starts):
        at = np.searchsorted(keys, wanted := nodes << 32 | words[starts + length])
        starts, nodes, length = starts[keys[at] == wanted], children[at[keys[at] == wanted]], length + 1
        is_whole, may_go_on = finished[nodes] >= 0, starts + length < limits[starts]
        found[starts[is_whole]], ends[starts[is_whole]] = finished[nodes[is_whole]], starts[is_whole] + length
        starts, nodes = starts[may_go_on], nodes[may_go_on]
    return found, ends


def find_phrases(
    offsets: np.ndarray, words: np.ndarray, phrases: Sequence[Sequence[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """For each word, the phrase that starts there or -1, and whether it is a later word of one.

    Of two that overlap, the earlier counts, and then the longer. None crosses from one text to the next.
    """
    found, ends = _longest(offsets, words, phrases)
    starts = np.flatnonzero(found >= 0)
    while (is_in_doubt := starts < np.append(0, np.maximum.accumulate(ends[starts]))[:-1]).any():
        starts = starts[~is_in_doubt | (starts >= np.maximum.accumulate(ends[starts] * ~is_in_doubt))]
    chosen, reach = np.full(len(words), -1), np.zeros(len(words), np.int64)
    chosen[starts], reach[starts] = found[starts], ends[starts]
    return chosen, (np.maximum.accumulate(reach) > np.arange(len(words))) & (chosen < 0)
