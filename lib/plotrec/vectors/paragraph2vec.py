"""Paragraph vectors (Le and Mikolov 2014). gensim trains them in a single task; the executors embed the items."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays
from plotrec.errors import InputError
from plotrec.kernels import paragraphs
from plotrec.spark.rounds import Outcome, Rounds, Shard
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents, noise_table
from plotrec.vectors.space import DenseSpace, lengths

MOST_TOKENS = 50_000_000
_NEGATIVES, _RATE = 5, 0.05
_TEXTS_FOR_CENTRE = 2000


class Paragraph2Vec(DenseSpace):
    extra = "gensim"
    is_steady = False

    method: Literal["dbow", "dm"] = "dbow"
    """Predict a word from the text's vector alone, or with the words around it."""
    dimensions: int = Field(100, ge=2, le=4096)
    """The length of a vector."""
    window: int = Field(4, ge=1, le=100)
    """For `dm`, the farthest that a context word can be."""
    epochs: int | None = Field(None, ge=1)
    """Passes over the corpus, and over a text to embed it. Unset: 5, and up to 20 for a small corpus."""

    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        if corpus.token_count > MOST_TOKENS:
            raise InputError(f"paragraph2vec takes up to {MOST_TOKENS:,} tokens, not {corpus.token_count:,}")
        return corpus.train(workspace, partial(self._train, workspace.seed), shards=1)

    def _train(self, seed: int, shard: Shard, documents: Documents, vocabulary: Arrays) -> Rounds:
        from gensim.models import Doc2Vec  # a second to import, which few runs need

        yield from ()
        counts, offsets = vocabulary["counts"], documents.offsets
        epochs = self.epochs or int(np.clip(20_000_000 // len(documents.words), 5, 20))
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "texts"
            with path.open("w") as file:
                texts = np.split(documents.words, offsets[1:-1])
                file.writelines(" ".join(map(str, text.tolist())) + "\n" for text in texts if len(text))
            trained = Doc2Vec(
                corpus_file=str(path), dm=self.method == "dm", dm_mean=1, vector_size=self.dimensions, epochs=epochs,
                window=self.window, negative=_NEGATIVES, alpha=_RATE, min_count=1, seed=seed % 2**32, workers=1,
            )  # fmt: skip
        rows = np.argsort(np.array(trained.wv.index_to_key, int))
        model = {"inputs": trained.wv.vectors[rows], "outputs": trained.syn1neg[rows], "counts": counts}
        model |= {"epochs": epochs, "centre": np.zeros(self.dimensions, np.float32)}
        sample = documents.select(np.arange(len(offsets) - 1) < _TEXTS_FOR_CENTRE)
        return Outcome(model | {"centre": self.embed(model, sample).mean(axis=0)})

    def embed(self, model: Arrays, documents: Documents) -> np.ndarray:
        window, noise = self.window * (self.method == "dm"), noise_table(model["counts"])
        vectors = paragraphs.infer(
            *documents, model["inputs"], model["outputs"], noise, window, _NEGATIVES, int(model["epochs"]), _RATE
        )
        vectors /= np.maximum(lengths(vectors), 1e-30)[:, None]  # or the centre would swamp a short text's vector
        return np.subtract(vectors, model["centre"], out=vectors, where=vectors.any(axis=1, keepdims=True))
