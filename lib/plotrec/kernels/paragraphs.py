"""Paragraph vectors (Le and Mikolov 2014) for texts, with the word and output vectors held still."""

import numpy as np

from plotrec.kernels.jit import kernel
from plotrec.kernels.random import advance, below


@kernel
def infer(
    offsets: np.ndarray, words: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, noise: np.ndarray, window: int,
    negatives: int, epochs: int, first_rate: float,
) -> np.ndarray:  # fmt: skip
    """A text's vector, averaged with the `inputs` of the words within `window` (0 for DBOW), learns to predict a word.

    Every text starts from zero and the same random state, so equal texts get equal vectors.
    """
    width = outputs.shape[1]
    result, context = np.zeros((len(offsets) - 1, width), np.float32), np.zeros(width, np.float32)
    for document in range(len(result)):
        text, own, state = words[offsets[document] : offsets[document + 1]], result[document], np.uint64(1)
        for epoch in range(epochs):
            rate = first_rate * (1 - epoch / epochs)
            for centre in range(len(text)):
                first, last = max(0, centre - window), min(len(text), centre + window + 1)
                for d in range(width):
                    context[d] = own[d]
                for position in range(first, last):
                    for d in range(width if position != centre else 0):
                        context[d] += inputs[text[position], d]
                for sample in range(negatives + 1):
                    state = advance(state)
                    word = noise[below(state, len(noise))] if sample else text[centre]
                    if sample and word == text[centre]:
                        continue
                    target, product = outputs[word], np.float32(0)
                    for d in range(width):
                        product += context[d] * target[d]
                    step = np.float32(rate * ((sample == 0) - 1 / (1 + np.exp(-product / (last - first)))))
                    for d in range(width):
                        own[d] += step * target[d]
    return result
