"""A topic model as people read it."""

from dataclasses import dataclass

import numpy as np

from plotrec.arrays import Arrays
from plotrec.text.spellings import spelt


@dataclass(frozen=True)
class Topics:
    space: str
    topics: list[tuple[int, float, float, list[str]]]
    """Each one's place in a vector, share of the corpus, coherence and top words; largest first."""
    trials: list[tuple[int, float, float]]
    """Each number of topics that was tried, with its mean coherence and held-out perplexity."""

    @classmethod
    def of(cls, space: str, model: Arrays, vocabulary: Arrays) -> "Topics":
        words, shares, coherence = spelt(vocabulary, model), model["shares"].tolist(), model["coherence"].tolist()
        rows = [
            (topic, shares[topic], coherence[topic], words.take(model["top_words"][topic]).to_pylist())
            for topic in np.argsort(-model["shares"], kind="stable").tolist()
        ]
        trials = (model.get(name, np.zeros(0)).tolist() for name in ("tried", "tried_coherence", "tried_perplexity"))
        return cls(space, rows, list(zip(*trials, strict=True)))
