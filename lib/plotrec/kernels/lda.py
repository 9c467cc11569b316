"""Latent Dirichlet allocation: collapsed Gibbs sampling (Griffiths and Steyvers 2004), and inference for one text."""

import numpy as np

from plotrec.kernels.jit import kernel
from plotrec.kernels.random import advance
from plotrec.kernels.simd import LANES, fma, load, prefetch, splat, store, total
from plotrec.kernels.topics import draw, one_hot, topic_sizes

_STREAMS = 8
_STEPS_BETWEEN_SIZES = 8
_LOOK_AHEAD = 2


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

    `counts` is words x topics over the whole corpus, of which these documents may be a part. A draw has to wait for the
    one before it in its document, so several documents take turns, and n_k is read only every 64 tokens.
    """
    width, used = counts.shape[1], (topics + LANES - 1) // LANES * LANES
    sizes, own = topic_sizes(counts), one_hot(width)
    inverse, running = np.zeros(width, np.float32), np.zeros(width, np.float32)
    in_document = np.zeros((_STREAMS, width), np.float32)
    starts, upcoming = np.full(_STREAMS + 1, len(words)), np.zeros(_STREAMS, np.int64)
    for document in range(len(offsets) - 2, -1, -1):
        for stream in range(min(offsets[document] * _STREAMS // max(len(words), 1) + 1, _STREAMS)):
            starts[stream], upcoming[stream] = offsets[document], document

    for step in range(np.max(starts[1:] - starts[:-1])):
        if step % _STEPS_BETWEEN_SIZES == 0:
            for topic in range(topics):
                inverse[topic] = 1 / (sizes[topic] + len(counts) * beta)
        for stream in range(_STREAMS):
            position = np.uint64(starts[stream] + step)
            if position >= starts[stream + 1]:
                continue
            while position == offsets[np.uint64(upcoming[stream])]:
                upcoming[stream] += 1
                in_document[stream] = 0
                for later in range(np.int64(position), offsets[upcoming[stream]]):
                    in_document[stream, assigned[later]] += 1
            ahead = words[np.uint64(min(starts[stream] + step + _LOOK_AHEAD, len(words) - 1))] * width
            word, old, lanes = np.uint32(words[position]), assigned[position], splat(0)
            for d in range(0, used, LANES):
                prefetch(counts, ahead + d)
                itself = load(own, width - old + d)
                pull = (load(in_document, stream * width + d) - itself + splat(alpha)) * load(inverse, d)
                lanes = fma(load(counts, word * width + d) - itself + splat(beta), pull, lanes)
                store(running, d, lanes)
            state = advance(state)
            new = assigned[position] = draw(running, lanes, used, topics, state)
            counts[word, old] -= 1
            counts[word, new] += 1
            in_document[stream, old] -= 1
            in_document[stream, new] += 1
            sizes[old] -= 1
            sizes[new] += 1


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
