"""Word vectors trained on the plots.

Each shard trains its own copy of the vectors, and the copies are merged often: the more frequent a word, the more
often. No threads share weights, so a run repeats exactly.
"""

from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays
from plotrec.kernels import word2vec
from plotrec.kernels.random import stream
from plotrec.kernels.simd import aligned_zeros
from plotrec.spark.replica import Replica
from plotrec.spark.rounds import Outcome, Rounds, Shard
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents, noise_table
from plotrec.vectors.words import MeanOfWords

_FEWEST_TOKENS_SEEN, _EPOCH_RANGE = 10_000_000, (3, 30)
_USUAL_RATES, _AMPLE_TOKENS_SEEN = {"skipgram": 0.025, "cbow": 0.05}, 50_000_000
_FEWEST_ROUNDS = 30
_ROUND_TOKENS = 100_000


class Word2Vec(MeanOfWords):
    method: Literal["skipgram", "cbow"] = "skipgram"
    """Predict a word from each neighbour, or from their mean."""
    dimensions: int = Field(300, ge=2, le=4096)
    """The length of a vector."""
    window: int = Field(8, ge=1, le=100)
    """The farthest that a context word can be, after stop words are dropped."""
    negatives: int = Field(5, ge=1, le=100)
    """Noise words for each window."""
    epochs: int | None = Field(None, ge=1)
    """Passes over the corpus. Unset: 3, and up to 30 for a corpus too small to learn from in 3."""
    learning_rate: float | None = Field(None, gt=0, le=0.1)
    """The first step size, which falls to zero in a straight line. Unset: 0.025 for skip-gram and 0.05 for CBOW, and
    up to twice that for a small corpus."""
    subsample: float = Field(1e-3, gt=0)
    """Words that are more than about this share of the corpus are thinned out."""

    def epochs_for(self, tokens: int) -> int:
        return self.epochs or int(np.clip(_FEWEST_TOKENS_SEEN // max(tokens, 1), *_EPOCH_RANGE))

    def word_vectors(self, workspace: Workspace, corpus: Corpus) -> np.ndarray:
        return corpus.train(workspace, partial(self._train, workspace.seed))["word_vectors"]

    def _train(self, seed: int, shard: Shard, documents: Documents, vocabulary: Arrays) -> Rounds:
        (offsets, words), counts = documents, vocabulary["counts"]
        tokens, size = int(counts.sum()), len(counts)
        epochs = self.epochs_for(tokens)
        haste = float(np.clip(np.sqrt(_AMPLE_TOKENS_SEEN / (epochs * tokens)), 1, 2))
        first_rate = self.learning_rate or _USUAL_RATES[self.method] * haste
        slices = max(-(-tokens // _ROUND_TOKENS), -(-_FEWEST_ROUNDS // epochs))
        cuts = np.searchsorted(offsets, np.linspace(0, len(words), slices + 1))

        relative = counts / (self.subsample * tokens)
        keep = np.minimum((np.sqrt(relative) + 1) / relative, 1).astype(np.float32)
        noise, uses = noise_table(counts), counts * keep / slices
        start = aligned_zeros(size, self.dimensions)
        start[:, : self.dimensions] = (
            np.random.default_rng(seed).uniform(-1, 1, (size, self.dimensions)) / self.dimensions
        )
        inputs = Replica(start, uses, shard.count)
        outputs = Replica(aligned_zeros(size, self.dimensions), uses, shard.count)

        rounds = epochs * slices
        for number in range(rounds):
            rate = first_rate * (1 - (number + 0.5) / rounds)
            first, last = cuts[number % slices], cuts[number % slices + 1]
            word2vec.train(
                offsets[first : last + 1], words, inputs.rows, outputs.rows, keep, noise, self.window, self.negatives,
                self.method == "cbow", rate, stream(seed, shard.number, number),
            )  # fmt: skip
            for replica in (inputs, outputs):
                yield from replica.merge(number + 1, rounds)
            shard.advanced((number + 1) / rounds)
        return Outcome({"word_vectors": inputs.rows[:, : self.dimensions]})
