"""Topic distributions from the biterm topic model, which suits short texts."""

from functools import partial

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays
from plotrec.kernels import btm
from plotrec.text.vocabulary import Documents
from plotrec.vectors.topics import Sweep, TopicModel, random_topics, whole_registers


class Btm(TopicModel):
    window: int = Field(15, ge=2, le=100)
    """Two words make a biterm if they are less than this far apart."""
    alpha: float | None = Field(None, ge=1e-6)
    """The prior count of each topic among the biterms. Unset: 50 over the number of topics."""

    def sampler(self, documents: Documents, counts: np.ndarray, topics: int, rng: np.random.Generator) -> Sweep:
        assigned = random_topics(rng, topics, btm.pair_count(documents.offsets, self.window))
        btm.count_topics(*documents, self.window, assigned, counts)
        alpha = self.alpha or 50 / topics
        return partial(btm.gibbs_sweep, *documents, self.window, assigned, counts, topics, alpha, self.beta)

    def embed(self, model: Arrays, documents: Documents) -> np.ndarray:
        rows, shares = whole_registers(model["word_given_topic"]), whole_registers(model["shares"])
        return btm.infer(*documents, self.window, rows, shares)[:, : len(model["shares"])]
