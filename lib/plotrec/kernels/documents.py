"""Sums over documents, where document n is `words[offsets[n]:offsets[n + 1]]`."""

import numpy as np

from plotrec.kernels.jit import kernel


@kernel
def document_frequencies(offsets: np.ndarray, words: np.ndarray, vocabulary_size: int) -> np.ndarray:
    frequencies, last_seen_in = np.zeros(vocabulary_size, np.int64), np.full(vocabulary_size, -1)
    for document in range(len(offsets) - 1):
        for word in words[offsets[document] : offsets[document + 1]]:
            frequencies[word] += last_seen_in[word] != document
            last_seen_in[word] = document
    return frequencies


@kernel
def weighted_means(offsets: np.ndarray, words: np.ndarray, vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each document's mean word vector. A word used n times counts 1 + log n times its weight."""
    means, repeats = np.zeros((len(offsets) - 1, vectors.shape[1]), np.float32), np.zeros(len(vectors), np.int32)
    for document in range(len(means)):
        text, mean, weight_sum = words[offsets[document] : offsets[document + 1]], means[document], np.float32(0)
        for word in text:
            repeats[word] += 1
        for word in text:
            if repeats[word]:
                weight, vector = np.float32(weights[word] * (1 + np.log(repeats[word]))), vectors[word]
                repeats[word] = 0
                weight_sum += weight
                for d in range(len(mean)):
                    mean[d] += weight * vector[d]
        if weight_sum > 0:
            mean /= weight_sum
    return means
