"""What topic models share: training in rounds, and choosing the number of topics.

Shards sample side by side and sum their counts after every sweep (Newman et al. 2009).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays
from plotrec.kernels.random import stream
from plotrec.kernels.simd import aligned_zeros, padded
from plotrec.spark.rounds import Outcome, Rounds, Shard
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents
from plotrec.vectors import topic_quality
from plotrec.vectors.space import TextSpace

Count = Annotated[int, Field(ge=2, le=4096)]
Counts = Count | Annotated[list[Count], Field(min_length=1)]
Sweep = Callable[[np.uint64], None]
_HOLD_OUT_EVERY = 10
# Shards agree on common words after each sweep. The others are most of the table, but few of the tokens.
_COMMON_WORDS, _SWEEPS_BETWEEN_RARE_WORDS = 8192, 5
_AVERAGE_LAST_ONE_IN = 10  # the mean of the last sweeps' counts is less noisy than any one of them


def whole_registers(topic_rows: np.ndarray) -> np.ndarray:
    *leading, width = topic_rows.shape
    rows = aligned_zeros(math.prod(leading), width)
    rows[:, :width] = topic_rows
    return rows.reshape(*leading, padded(width))


def random_topics(rng: np.random.Generator, topics: int, size: int) -> np.ndarray:
    return rng.integers(topics, size=size, dtype=np.uint8 if topics <= 256 else np.uint16)


class TopicModel(TextSpace, ABC):
    is_steady = False

    metric: Literal["kl", "symmetric_kl", "hellinger", "cosine"] = "kl"
    """How items are compared."""
    topics: Counts = 50
    """The number of topics; or a list of numbers to try, on nine tenths of the texts, and choose from."""
    choose_by: Literal["coherence", "perplexity"] = "coherence"
    """From a list of numbers, take the elbow of the coherence curve, or the lowest perplexity on the other tenth."""
    sweeps: int = Field(100, ge=1)
    """Gibbs sweeps over the corpus."""
    beta: float = Field(0.01, ge=1e-6)
    """The prior count of each word in a topic."""

    @abstractmethod
    def sampler(self, documents: Documents, counts: np.ndarray, topics: int, rng: np.random.Generator) -> Sweep:
        """Assign topics at random, add them to `counts` (words x topics), and return what redraws them."""

    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        return corpus.train(workspace, partial(self._train, workspace.seed))

    def _train(self, seed: int, shard: Shard, documents: Documents, vocabulary: Arrays) -> Rounds:
        size, topics = len(vocabulary["terms"]), self.topics
        trials: Arrays = {}
        if isinstance(topics, list):
            topics, trials = yield from self._choose(seed, shard, documents, size, sorted(set(topics)))
        return Outcome((yield from self._sample(seed, shard, documents, size, topics)) | trials)

    def _sample(
        self, seed: int, shard: Shard, documents: Documents, size: int, topics: int, whole: Documents | None = None
    ) -> Generator[np.ndarray, np.ndarray, Arrays]:
        counts, agreed = aligned_zeros(size, topics), aligned_zeros(size, topics)
        sweep = self.sampler(documents, counts, topics, np.random.default_rng([seed, shard.number]))
        summed, averaged = np.zeros_like(counts), 1 + self.sweeps // _AVERAGE_LAST_ONE_IN
        for number in range(self.sweeps + 1):
            is_averaged = number > self.sweeps - averaged
            if shard.count > 1:
                words = slice(None if is_averaged or number % _SWEEPS_BETWEEN_RARE_WORDS == 0 else _COMMON_WORDS)
                counts[words] -= agreed[words]
                agreed[words] += yield counts[words]
                counts[words] = agreed[words]
            if is_averaged:
                summed += counts
            if number < self.sweeps:
                sweep(stream(seed, shard.number, number))
                shard.advanced((number + 1) / self.sweeps)
        smoothed = summed[:, :topics].astype(np.float64) / averaged + self.beta
        sizes = smoothed.sum(axis=0)
        word_given_topic = (smoothed / sizes).astype(np.float32)
        top = topic_quality.top_words(word_given_topic)
        coherence = yield from topic_quality.coherence(whole or documents, top, size)
        shares = (sizes / sizes.sum()).astype(np.float32)
        return {"word_given_topic": word_given_topic, "shares": shares, "top_words": top, "coherence": coherence}

    def _choose(
        self, seed: int, shard: Shard, documents: Documents, size: int, counts: list[int]
    ) -> Generator[np.ndarray, np.ndarray, tuple[int, Arrays]]:
        held_out = np.arange(1, len(documents.offsets)) % _HOLD_OUT_EVERY == 0  # the texts are already shuffled
        rest, (seen, unseen) = documents.select(~held_out), topic_quality.halves(documents.select(held_out))
        coherences, perplexities = np.zeros((2, len(counts)))
        for trial, topics in enumerate(counts):
            model = yield from self._sample(
                seed, replace(shard, advanced=lambda _: None), rest, size, topics, documents
            )
            coherences[trial], shares = model["coherence"].mean(), self.embed(model, seen)
            perplexities[trial] = yield from topic_quality.perplexity(shares, model["word_given_topic"], unseen)
            shard.advanced((trial + 1) / len(counts))
        by_perplexity = counts[int(np.argmin(perplexities))]
        chosen = topic_quality.elbow(counts, coherences) if self.choose_by == "coherence" else by_perplexity
        return chosen, {"tried": np.array(counts), "tried_coherence": coherences, "tried_perplexity": perplexities}
