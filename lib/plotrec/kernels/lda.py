"""Latent Dirichlet allocation: collapsed Gibbs sampling (Griffiths and Steyvers 2004), and inference for one text.

Topic rows are float32 and padded to whole registers. Counts are exact in float32 up to 2**24.
"""

import numpy as np

from plotrec.kernels.jit import kernel
from plotrec.kernels.random import advance, uniform
from plotrec.kernels.simd import LANES, at_least, fma, load, lowest_lane, prefetch, splat, store, total

_LOOK_AHEAD = 6
_FROM_LANE = np.triu(np.ones((LANES, LANES), np.float32))


@kernel
def count_topics(words: np.ndarray, assigned: np.ndarray, counts: np.ndarray) -> None:
    for position in range(len(words)):
        counts[words[position], assigned[position]] += 1


@kernel
def gibbs_sweep(
    offsets: np.ndarray, words: np.ndarray, assigned: np.ndarray, counts: np.ndarray, topics: int,
    alpha: float, beta: float, state: np.uint64,
) -> None:  # fmt: skip
    """Redraw every token's topic from P(k) ~ (n_dk + alpha)(n_wk + beta) / (n_k + W beta), in place.

    `counts` is words x topics over the whole corpus, of which these documents may be a part.
    """
    width = counts.shape[1]
    used = (topics + LANES - 1) // LANES * LANES
    sizes = np.full(width, len(counts) * beta)
    for word in range(len(counts)):
        for topic in range(width):
            sizes[topic] += counts[word, topic]
    in_document, pull = np.zeros(width), np.zeros(width, np.float32)
    running, smoothing = np.zeros(width, np.float32), splat(beta)

    for document in range(len(offsets) - 1):
        in_document[:topics] = alpha
        for position in range(offsets[document], offsets[document + 1]):
            in_document[assigned[position]] += 1
        for topic in range(width):
            pull[topic] = in_document[topic] / sizes[topic]
        for position in range(offsets[document], offsets[document + 1]):
            ahead = words[min(position + _LOOK_AHEAD, len(words) - 1)] * width
            for d in range(0, used, 16):
                prefetch(counts, ahead + d)
            word, topic = words[position], int(assigned[position])
            counts[word, topic] -= 1
            in_document[topic] -= 1
            sizes[topic] -= 1
            pull[topic] = in_document[topic] / sizes[topic]

            # Each lane sums its own topics; draw a lane, then a topic in it.
            lanes = splat(0)
            for d in range(0, used, LANES):
                lanes = fma(load(counts, word * width + d) + smoothing, load(pull, d), lanes)
                store(running, d, lanes)
            cumulative = splat(0)
            for lane in range(LANES):
                cumulative = fma(splat(running[used - LANES + lane]), load(_FROM_LANE, lane * LANES), cumulative)
            state = advance(state)
            lane = lowest_lane(at_least(cumulative, splat(uniform(state) * total(lanes))) | 1 << LANES - 1)
            state = advance(state)
            point = uniform(state) * running[used - LANES + lane]
            topic = lane
            for d in range(0, used - LANES, LANES):
                topic += LANES * (running[d + lane] < point)
            topic = min(topic, topics - 1)

            assigned[position] = topic
            counts[word, topic] += 1
            in_document[topic] += 1
            sizes[topic] += 1
            pull[topic] = in_document[topic] / sizes[topic]


@kernel
def infer(
    offsets: np.ndarray, words: np.ndarray, word_given_topic: np.ndarray, topics: int, alpha: float, steps: int
) -> np.ndarray:
    """Each document's topic distribution by EM with the topics fixed, so equal texts get equal results."""
    width = word_given_topic.shape[1]
    result = np.zeros((len(offsets) - 1, topics), np.float32)
    shares, gain = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for document in range(len(offsets) - 1):
        shares[:topics] = 1
        for _ in range(steps):
            gain[:] = 0
            for position in range(offsets[document], offsets[document + 1]):
                row, likelihood = words[position] * width, splat(0)
                for d in range(0, width, LANES):
                    likelihood = fma(load(word_given_topic, row + d), load(shares, d), likelihood)
                scale = splat(np.float32(1) / total(likelihood))
                for d in range(0, width, LANES):
                    store(gain, d, fma(load(word_given_topic, row + d), scale, load(gain, d)))
            for topic in range(topics):
                shares[topic] = shares[topic] * gain[topic] + alpha
        result[document] = shares[:topics] / shares.sum()
    return result
