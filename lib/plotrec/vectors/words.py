"""Plots as the mean of their word vectors, wherever those come from."""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np

from plotrec.arrays import Arrays
from plotrec.kernels.documents import weighted_means
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents
from plotrec.vectors.space import DenseSpace


class MeanOfWords(DenseSpace, ABC):
    weighting: Literal["idf", "none"] = "idf"
    """How much each word counts towards an item's mean."""
    centre: bool = True
    """Subtract the corpus's mean vector, which every plot otherwise leans towards."""

    @abstractmethod
    def word_vectors(self, workspace: Workspace, corpus: Corpus) -> np.ndarray:
        """A row for each term of the vocabulary; zeros for one that has no vector."""

    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        texts, vectors = corpus.vocabulary["texts"], self.word_vectors(workspace, corpus)
        weights = vectors.any(axis=1) * (corpus.idf(texts) if self.weighting == "idf" else np.float32(1))
        shares = (weights * texts / (weights @ texts)).astype(np.float32)
        return {"word_vectors": vectors, "weights": weights, "centre": shares @ vectors * self.centre}

    def embed(self, model: Arrays, documents: Documents) -> np.ndarray:
        means = weighted_means(*documents, model["word_vectors"], model["weights"])
        return np.subtract(means, model["centre"], out=means, where=means.any(axis=1, keepdims=True))
