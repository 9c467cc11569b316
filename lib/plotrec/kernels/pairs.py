"""Passes over users' ratings that are not least squares."""

import numpy as np

from plotrec.kernels.jit import kernel
from plotrec.kernels.random import advance, uniform


@kernel
def pair_dots(left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """left[rows[n]] . right[columns[n]] for every n, or 0 where the column is -1."""
    products = np.zeros(len(rows), np.float32)
    for at in range(len(rows)):
        if columns[at] < 0:
            continue
        one, other, summed = np.uint64(rows[at]), np.uint64(columns[at]), np.float32(0)
        for d in range(left.shape[1]):
            summed += left[one, d] * right[other, d]
        products[at] = summed
    return products


@kernel
def perturb(
    users: np.ndarray, values: np.ndarray, roots: np.ndarray, state: np.uint64, weights: np.ndarray, targets: np.ndarray
) -> None:
    """Fill least-squares entries with the values plus noise, where `roots[user] ** 2` is each one's precision.

    The noise is uniform: a solution depends on it only through sums, which are close to normal.
    """
    for at in range(len(values)):
        state, root = advance(state), roots[np.uint64(users[at])]
        weights[at] = root * root
        targets[at] = root * (root * values[at] + np.float32(12**0.5) * (uniform(state) - np.float32(0.5)))


@kernel
def count_together(
    offsets: np.ndarray, places: np.ndarray, items: np.ndarray, worths: np.ndarray, ends: np.ndarray, window: int,
    counts: np.ndarray,
) -> None:  # fmt: skip
    """Add both worths times 1 - distance / window to counts[i, j] for each j that follows i within the window.

    `items` has users' histories end to end. Item i stands at `places[offsets[i]:offsets[i + 1]]`, and the history that
    has place p stops before `ends[p]`. The diagonal gets half of each squared worth, so counts + counts.T is whole.
    """
    for item in range(len(offsets) - 1):
        row = counts[item]
        for place in places[offsets[item] : offsets[item + 1]]:
            weight, step = worths[place], worths[place] / np.float32(window)
            row[item] += weight * weight / np.float32(2)
            for later in range(np.uint64(place + 1), np.uint64(min(place + window, ends[place]))):
                weight -= step
                row[np.uint32(items[later])] += weight * worths[later]


@kernel
def sum_links(
    offsets: np.ndarray, items: np.ndarray, worths: np.ndarray, link_offsets: np.ndarray, linked: np.ndarray,
    strengths: np.ndarray, who: np.ndarray, what: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """For each pair, the links to its item from the user's, summed by their worths. Quickest if `who` is sorted.

    A user's sums over all items are scaled to length 1. The links are a square sparse matrix, and an item outside it
    is -1.
    """
    sums, result, scale = np.zeros(len(link_offsets), np.float32), np.empty(len(who), np.float32), np.float32(0)
    for at in range(len(who)):
        if at == 0 or who[at] != who[at - 1]:
            sums[:] = 0
            for place in range(offsets[who[at]], offsets[who[at] + 1]):
                item, worth = items[place], worths[place]
                if item >= 0:
                    for link in range(np.uint64(link_offsets[item]), np.uint64(link_offsets[item + 1])):
                        sums[np.uint32(linked[link])] += worth * strengths[link]
            squares = np.float32(1e-20)
            for column in range(len(sums)):
                squares += sums[column] * sums[column]
            scale = 1 / np.sqrt(squares)
        result[at] = scale * sums[what[at]]
    return result


@kernel
def sums_near_in_time(
    offsets: np.ndarray, times: np.ndarray, series: np.ndarray, span: float, who: np.ndarray, when: np.ndarray
) -> np.ndarray:
    """For each pair, the sum of the user's rows of `series`, each times exp(-time apart / span).

    Each user's times ascend. Running sums from both ends make a pair cost one binary search.
    """
    before, after, width = series.copy(), series.copy(), series.shape[1]
    for user in range(len(offsets) - 1):
        first, last = offsets[user], offsets[user + 1] - 1
        for step in range(last - first):
            forward = np.exp((times[first + step] - times[first + step + 1]) / span)
            backward = np.exp((times[last - step - 1] - times[last - step]) / span)
            for column in range(width):
                before[first + step + 1, column] += forward * before[first + step, column]
                after[last - step - 1, column] += backward * after[last - step, column]
    sums = np.zeros((len(who), width))
    for pair in range(len(who)):
        start, end = offsets[who[pair]], offsets[who[pair] + 1]
        at = start + np.searchsorted(times[start:end], when[pair])
        for column in range(width):
            if at > start:
                sums[pair, column] += np.exp((times[at - 1] - when[pair]) / span) * before[at - 1, column]
            if at < end:
                sums[pair, column] += np.exp((when[pair] - times[at]) / span) * after[at, column]
    return sums


@kernel
def sort_runs(offsets: np.ndarray, keys: np.ndarray, order: np.ndarray) -> None:
    """Sort each run of `order` by its keys, keeping the order of equals."""
    for run in range(len(offsets) - 1):
        own = order[offsets[run] : offsets[run + 1]]
        own[:] = own[np.argsort(keys[own], kind="mergesort")]


@kernel
def heaviest_in_rows(offsets: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """Marks the `most` largest weights of each sparse row, with ties to the earlier."""
    kept = np.ones(len(weights), np.bool_)
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        if stop - start > most:
            for at in np.argsort(-weights[start:stop], kind="mergesort")[most:]:
                kept[start + at] = False
    return kept
