"""The biterm topic model (Cheng et al. 2014): Gibbs sampling, and inference for one text.

A biterm is two different words of one text that stand less than `window` apart. Biterms are never stored: every kernel
walks a text's pairs by gap and then by position, which also keeps one draw from waiting for the last.
"""

import numpy as np

from plotrec.kernels.jit import kernel
from plotrec.kernels.random import advance
from plotrec.kernels.simd import LANES, fma, load, prefetch, splat, store, total
from plotrec.kernels.topics import draw_lane, draw_topic, one_hot, topic_sizes


def pair_count(offsets: np.ndarray, window: int) -> int:
    return sum(int(np.maximum(np.diff(offsets) - gap, 0).sum()) for gap in range(1, window))


@kernel
def count_topics(offsets: np.ndarray, words: np.ndarray, window: int, assigned: np.ndarray, counts: np.ndarray) -> None:
    pair = 0
    for document in range(len(offsets) - 1):
        for gap in range(1, window):
            for position in range(offsets[document], offsets[document + 1] - gap):
                if words[position] != words[position + gap]:
                    counts[words[position], assigned[pair]] += 1
                    counts[words[position + gap], assigned[pair]] += 1
                pair += 1


@kernel
def gibbs_sweep(
    offsets: np.ndarray, words: np.ndarray, window: int, assigned: np.ndarray, counts: np.ndarray, topics: int,
    alpha: float, beta: float, state: np.uint64,
) -> None:  # fmt: skip
    """Redraw every biterm's topic from P(k) ~ (n_k + alpha)(n_kw + beta)(n_kv + beta) / (m (m + 1)), in place.

    Here m = 2 n_k + W beta, and n_k is read once for each text.
    """
    width, used = counts.shape[1], (topics + LANES - 1) // LANES * LANES
    sizes, own, pair = topic_sizes(counts) / 2, one_hot(width), 0
    pull, running = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for document in range(len(offsets) - 1):
        for topic in range(topics):
            mass = 2 * sizes[topic] + len(counts) * beta
            pull[topic] = (sizes[topic] + alpha) / (mass * (mass + 1))
        for position in range(offsets[document + 1], offsets[min(document + 2, len(offsets) - 1)]):
            prefetch(counts, words[position] * width)
        for gap in range(1, window):
            for position in range(offsets[document], offsets[document + 1] - gap):
                left, right = np.uint32(words[np.uint64(position)]), np.uint32(words[np.uint64(position + gap)])
                old, lanes = assigned[np.uint64(pair)], splat(0)
                pair += 1
                if left == right:
                    continue
                for d in range(0, used, LANES):
                    itself = load(own, width - old + d)
                    first = (load(counts, left * width + d) - itself + splat(beta)) * load(pull, d)
                    lanes = fma(first, load(counts, right * width + d) - itself + splat(beta), lanes)
                    store(running, d, lanes)
                lane, state = draw_lane(lanes, advance(state)), advance(advance(state))
                new = assigned[np.uint64(pair - 1)] = draw_topic(running, lane, used, topics, state)
                for d in range(0, used, LANES):
                    change = load(own, width - np.int64(new) + d) - load(own, width - old + d)
                    store(counts, left * width + d, load(counts, left * width + d) + change)
                    store(counts, right * width + d, load(counts, right * width + d) + change)
                sizes[old] -= 1
                sizes[new] += 1


@kernel
def infer(
    offsets: np.ndarray, words: np.ndarray, window: int, word_given_topic: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Each text's mean of P(topic | biterm). A text without biterms goes by its one word, or else by `shares`."""
    width = len(shares)
    result, joint = np.zeros((len(offsets) - 1, width), np.float32), np.zeros(width, np.float32)
    for document in range(len(result)):
        start, end, own = offsets[document], offsets[document + 1], result[document]
        for gap in range(1, window):
            for position in range(start, end - gap):
                left, right, lanes = words[position] * width, words[position + gap] * width, splat(0)
                if left == right:
                    continue
                for d in range(0, width, LANES):
                    both = load(word_given_topic, left + d) * load(word_given_topic, right + d) * load(shares, d)
                    store(joint, d, both)
                    lanes = lanes + both
                scale = splat(np.float32(1) / total(lanes))
                for d in range(0, width, LANES):
                    store(own, d, fma(load(joint, d), scale, load(own, d)))
        if not own.any():
            for topic in range(width):
                own[topic] = shares[topic] * (word_given_topic[words[start], topic] if end > start else 1)
        own /= own.sum()
    return result
