"""Latent semantic indexing: the leading singular vectors of the text-term matrix, by subspace iteration."""

from functools import partial
from typing import Literal

import numpy as np
import scipy.sparse
from pydantic import Field

from plotrec.arrays import Arrays
from plotrec.kernels.matrices import leading_axes
from plotrec.spark.rounds import Outcome, Rounds, Shard
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents
from plotrec.vectors.space import DenseSpace
from plotrec.vectors.tfidf import weighted

_SPARE_DIMENSIONS = 30  # speed up convergence (Halko, Martinsson and Tropp 2011)


class Lsi(DenseSpace):
    dimensions: int = Field(50, ge=2, le=4096)
    """The length of a vector."""
    weighting: Literal["tfidf", "counts"] = "tfidf"
    """What the matrix holds."""
    iterations: int = Field(8, ge=1)
    """Passes over the corpus."""

    def _matrix(self, documents: Documents, idf: np.ndarray) -> scipy.sparse.csr_array:
        counts = documents.counts(len(idf))
        return weighted(counts, idf, sublinear=True) if self.weighting == "tfidf" else counts

    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        return corpus.train(workspace, partial(self._train, workspace.seed, corpus.idf(corpus.vocabulary["texts"])))

    def _train(self, seed: int, idf: np.ndarray, shard: Shard, documents: Documents, _: Arrays) -> Rounds:
        matrix = self._matrix(documents, idf)
        count = self.dimensions + _SPARE_DIMENSIONS
        axes = yield from leading_axes(
            lambda basis: matrix.T @ (matrix @ basis), len(idf), count, self.iterations, seed, shard.number == 0
        )
        axes = axes[:, : self.dimensions]
        signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])  # which rounding could flip
        return Outcome({"idf": idf, "axes": axes * signs})

    def embed(self, model: Arrays, documents: Documents) -> np.ndarray:
        return self._matrix(documents, model["idf"]) @ model["axes"]
