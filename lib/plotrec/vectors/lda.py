"""Topic distributions from latent Dirichlet allocation."""

from functools import partial

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays
from plotrec.kernels import lda
from plotrec.text.vocabulary import Documents
from plotrec.vectors.topics import Sweep, TopicModel, random_topics, whole_registers

_INFERENCE_STEPS = 25


class Lda(TopicModel):
    alpha: float = Field(0.1, ge=1e-6)
    """The prior count of each topic in a text."""

    def sampler(self, documents: Documents, counts: np.ndarray, topics: int, rng: np.random.Generator) -> Sweep:
        assigned = random_topics(rng, topics, len(documents.words))
        lda.count_topics(documents.words, assigned, counts)
        return partial(lda.gibbs_sweep, *documents, assigned, counts, topics, self.alpha, self.beta)

    def embed(self, model: Arrays, documents: Documents) -> np.ndarray:
        rows = whole_registers(model["word_given_topic"])
        return lda.infer(*documents, rows, len(model["shares"]), self.alpha, _INFERENCE_STEPS)
