"""Topic distributions from latent Dirichlet allocation.

Shards sample side by side and sum their counts after every sweep (Newman et al. 2009).
"""

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays
from plotrec.kernels import lda
from plotrec.kernels.random import stream
from plotrec.kernels.simd import aligned_zeros, padded
from plotrec.spark.rounds import Outcome, Rounds, Shard, train
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents
from plotrec.vectors.space import TextSpace

_INFERENCE_STEPS = 25


class Lda(TextSpace):
    metric = "kl"

    topics: int = Field(50, ge=2, le=4096)
    """The number of topics."""
    sweeps: int = Field(100, ge=1)
    """Gibbs sweeps over the corpus."""
    alpha: float = Field(0.1, ge=1e-6)
    """The prior count of each topic in a text."""
    beta: float = Field(0.01, ge=1e-6)
    """The prior count of each word in a topic."""

    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        vocabulary, seed = corpus.shipped_vocabulary, workspace.seed
        return train(workspace, corpus.tokens, lambda shard: self._train(shard, vocabulary.load(), seed))[0]

    def _train(self, shard: Shard, vocabulary: Arrays, seed: int) -> Rounds:
        offsets, words = Documents.from_tokens(shard.blocks, vocabulary["terms"])
        assigned = np.random.default_rng([seed, shard.number]).integers(self.topics, size=len(words), dtype=np.int16)
        counts = aligned_zeros(len(vocabulary["terms"]), self.topics)
        lda.count_topics(words, assigned, counts)
        agreed = np.zeros_like(counts)
        for sweep in range(self.sweeps):
            agreed += yield counts - agreed
            counts[:] = agreed
            state = stream(seed, shard.number, sweep)
            lda.gibbs_sweep(offsets, words, assigned, counts, self.topics, self.alpha, self.beta, state)
            shard.advanced((sweep + 1) / self.sweeps)
        agreed += yield counts - agreed
        smoothed = agreed[:, : self.topics].astype(np.float64) + self.beta
        return Outcome({"word_given_topic": (smoothed / smoothed.sum(axis=0)).astype(np.float32)})

    def embed(self, model: Arrays, documents: Documents) -> np.ndarray:
        topics = np.pad(model["word_given_topic"], ((0, 0), (0, padded(self.topics) - self.topics)))
        return lda.infer(*documents, topics, self.topics, self.alpha, _INFERENCE_STEPS)
