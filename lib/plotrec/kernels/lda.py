"""Latent Dirichlet allocation: collapsed Gibbs sampling (Griffiths and Steyvers 2004), and inference for one text."""

import numpy as np

from plotrec.kernels.jit import inlined, kernel
from plotrec.kernels.random import advance
from plotrec.kernels.simd import LANES, aligned_zeros, fma, load, load_splat, prefetch, splat, store, total
from plotrec.kernels.topics import draw_lane, draw_topic, one_hot, topic_sizes

_STREAMS = 16
_STEPS_BETWEEN_SIZES = 4
_LOOK_AHEAD = 1


@kernel
def count_topics(words: np.ndarray, assigned: np.ndarray, counts: np.ndarray) -> None:
    for position in range(len(words)):
        counts[words[position], assigned[position]] += 1


@inlined
def _streams(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first document and the number of tokens of runs of documents that are about equal, the longest first."""
    cuts = np.searchsorted(offsets, np.arange(_STREAMS + 1) * offsets[-1] // _STREAMS)
    lengths = offsets[cuts[1:]] - offsets[cuts[:-1]]
    order = np.argsort(-lengths)
    return cuts[order], lengths[order]


@kernel
def gibbs_sweep(
    offsets: np.ndarray, words: np.ndarray, assigned: np.ndarray, counts: np.ndarray, topics: int,
    alpha: float, beta: float, state: np.uint64,
) -> None:  # fmt: skip
    """Redraw every token's topic from P(k) ~ (n_dk + alpha)(n_wk + beta) / (n_k + W beta), in place.

    `counts` is words x topics over the whole corpus, of which these documents may be a part. Each part of a draw has to
    wait for the last, so a token from each of several documents goes through it together. n_k is read every 64 tokens.
    """
    width, used = counts.shape[1], (topics + LANES - 1) // LANES * LANES
    sizes, own, inverse = topic_sizes(counts), one_hot(width), aligned_zeros(1, width)[0]
    in_document, running = aligned_zeros(_STREAMS, width), aligned_zeros(1, _STREAMS * width)[0]
    upcoming, lengths = _streams(offsets)
    starts, live = offsets[upcoming], _STREAMS
    ends = starts.copy()
    word, ahead = np.zeros(_STREAMS, np.uint32), np.zeros(_STREAMS, np.int64)
    old, new = np.zeros(_STREAMS, np.uint32), np.zeros(_STREAMS, np.uint32)

    for step in range(lengths[0]):
        while lengths[live - 1] == step:
            live -= 1
        if step % _STEPS_BETWEEN_SIZES == 0:
            for topic in range(topics):
                inverse[topic] = 1 / np.float32(sizes[topic] + len(counts) * beta)
        for stream in range(live):
            position = np.uint64(starts[stream] + step)
            while position == ends[stream]:
                upcoming[stream] += 1
                ends[stream], in_document[stream] = offsets[upcoming[stream]], 0
                for later in range(position, np.uint64(ends[stream])):
                    in_document[stream, assigned[later]] += 1
            word[stream], old[stream] = words[position], assigned[position]
            ahead[stream] = words[np.uint64(min(starts[stream] + step + _LOOK_AHEAD, len(words) - 1))] * width
        for stream in range(live):
            row, lanes = stream * width, splat(0)
            for d in range(0, used, LANES):
                itself = load(own, width - old[stream] + d)
                pull = (load(in_document, row + d) - itself + splat(alpha)) * load(inverse, d)
                lanes = fma(load(counts, word[stream] * width + d) - itself + splat(beta), pull, lanes)
                store(running, row + d, lanes)
        for stream in range(live):
            for d in range(0, used, LANES):
                prefetch(counts, ahead[stream] + d)
            state = advance(state)
            new[stream] = draw_lane(load(running, stream * width + used - LANES), state)
        for stream in range(live):
            state = advance(state)
            new[stream] = draw_topic(running, stream * width + new[stream], used, topics, state)
        for stream in range(live):
            row, before, after = word[stream], old[stream], new[stream]
            assigned[np.uint64(starts[stream] + step)] = after
            counts[row, before] -= 1
            counts[row, after] += 1
            in_document[stream, before] -= 1
            in_document[stream, after] += 1
            sizes[before] -= 1
            sizes[after] += 1


@kernel
def infer(
    offsets: np.ndarray, words: np.ndarray, word_given_topic: np.ndarray, topics: int, alpha: float, steps: int
) -> np.ndarray:
    """Each document's topic distribution by EM with the topics fixed, so equal texts get equal results."""
    width = word_given_topic.shape[1]
    result = np.zeros((len(offsets) - 1, topics), np.float32)
    shares, prior, scales = aligned_zeros(1, width)[0], aligned_zeros(1, width)[0], np.zeros(len(words), np.float32)
    prior[:topics] = alpha
    for document in range(len(offsets) - 1):
        shares[:topics], tokens = 1, range(np.uint64(offsets[document]), np.uint64(offsets[document + 1]))
        for _ in range(steps):
            for position in tokens:
                row, likelihood = words[position] * width, splat(0)
                for d in range(0, width, LANES):
                    likelihood = fma(load(word_given_topic, row + d), load(shares, d), likelihood)
                scales[position] = np.float32(1) / total(likelihood)
            for d in range(0, width, LANES):
                gain = splat(0)
                for position in tokens:
                    gain = fma(load(word_given_topic, words[position] * width + d), load_splat(scales, position), gain)
                store(shares, d, fma(load(shares, d), gain, load(prior, d)))
        result[document] = shares[:topics] / shares.sum()
    return result
