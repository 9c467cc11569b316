"""Plots as a convolutional network reads them at its initial weights. Models can go on to train it."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
import scipy.sparse
from pydantic import Field

from plotrec.arrays import Arrays, offsets_of, owners, positions
from plotrec.spark.rounds import Outcome, Rounds, Shard
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents
from plotrec.vectors.space import DenseSpace, ItemVectors

_WEIGHT = "weights."
_EMBEDDING_DIVISOR = 20  # as in ConvMF's code
_LEAST_SPREAD = 1e-5


def weights_in(content: Arrays) -> Arrays:
    """From the space's model or its `parts`."""
    return {name.removeprefix(_WEIGHT): part for name, part in content.items() if name.startswith(_WEIGHT)}


def texts_in(space: ItemVectors) -> Documents:
    """What the network reads for each of the space's items."""
    return Documents(space.parts["texts"].indptr.astype(np.int64), space.parts["texts"].data)


def inverse_deviations(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """What standardises each feature; 0 for one that varies only by rounding."""
    varies = variance > _LEAST_SPREAD**2 * np.mean(np.square(mean) + variance)
    return varies / np.sqrt(np.where(varies, variance, 1))


class Cnn(DenseSpace):
    extra = "torch"
    is_steady = False

    embeddings: Literal["word2vec", "pretrained"] = "word2vec"
    """The space whose word vectors the network starts from; `pretrained` reads a GloVe or word2vec file."""
    terms: int = Field(8000, ge=1)
    """Only this many of the most frequent stems are read."""
    words: int = Field(300, ge=1, le=10_000)
    """How many of those are read from the start of each plot."""
    windows: list[Annotated[int, Field(ge=1, le=50)]] = Field([3, 4, 5], min_length=1)
    """The numbers of words that filters span."""
    filters: int = Field(100, ge=1, le=4096)
    """For each window."""
    hidden: int = Field(200, ge=1, le=4096)
    """The width of the hidden layer."""
    dimensions: int = Field(50, ge=2, le=2048)
    """The length of a vector."""

    @property
    def builds_on(self) -> list[str]:
        return [self.embeddings]

    def initial_weights(self, word_vectors: np.ndarray, seed: int) -> Arrays:
        """Layers are uniform as in Glorot and Bengio (2010). A word with no vector gets a random one."""
        random, embeddings = np.random.default_rng(seed), word_vectors[: self.terms] / _EMBEDDING_DIVISOR
        is_missing, width = ~embeddings.any(axis=1), embeddings.shape[1]
        spread = np.sqrt(np.mean(np.square(word_vectors[word_vectors.any(axis=1)]))) / _EMBEDDING_DIVISOR
        embeddings[is_missing] = random.normal(0, spread, (is_missing.sum(), width))

        def layer(inputs: int, outputs: int, window: int = 1) -> np.ndarray:
            return random.uniform(-1, 1, (inputs, window * outputs)) * np.sqrt(6 / (window * (inputs + outputs)))

        weights, windows = {"embeddings": embeddings}, sorted(set(self.windows))
        for window in windows:
            weights |= {f"filters{window}": layer(width, self.filters, window), f"bias{window}": np.zeros(self.filters)}
        weights |= {"hidden": layer(len(windows) * self.filters, self.hidden), "hidden_bias": np.zeros(self.hidden)}
        weights |= {"output": layer(self.hidden, self.dimensions), "output_bias": np.zeros(self.dimensions)}
        return {name: weight.astype(np.float32) for name, weight in weights.items()}

    def _read(self, documents: Documents) -> Documents:
        known = documents.keeping(documents.words < self.terms)  # the vocabulary has the most frequent first
        return known.keeping(np.arange(len(known.words)) - known.offsets[owners(known.offsets)] < self.words)

    def _theta(self, model: Arrays, documents: Documents) -> tuple[np.ndarray, np.ndarray]:
        """The documents that have a word to read, and their features."""
        from plotrec.vectors.cnn_network import Network

        texts = self._read(documents)
        rows = np.flatnonzero(np.diff(texts.offsets))
        return rows, Network(weights_in(model)).theta(texts, rows)

    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        weights = self.initial_weights(corpus.fitted[self.embeddings]["word_vectors"], workspace.seed)
        model = {f"{_WEIGHT}{name}": weight for name, weight in weights.items()}
        shipped = workspace.ship(model)

        # An untrained network gives every plot much the same features, so they are standardised.
        def moments(shard: Shard, documents: Documents, vocabulary: Arrays) -> Rounds:
            theta = self._theta(shipped.load(), documents)[1].astype(np.float64)
            count, sums, squares = yield np.array([(theta**power).sum(axis=0) for power in range(3)])
            mean = sums / count
            return Outcome({"centre": mean, "scales": inverse_deviations(mean, squares / count - mean**2)})

        return model | corpus.train(workspace, moments)

    def embed(self, model: Arrays, documents: Documents) -> np.ndarray:
        rows, theta = self._theta(model, documents)
        vectors = np.zeros((len(documents.offsets) - 1, theta.shape[1]), np.float32)
        vectors[rows] = (theta - model["centre"]) * model["scales"]
        return vectors

    def place_items(self, workspace: Workspace, corpus: Corpus, model: Arrays, ids: pa.Array) -> ItemVectors:
        """The `parts` are what a model needs to train the network."""
        space, vocabulary = super().place_items(workspace, corpus, model, ids), corpus.shipped_vocabulary

        def read(block: Arrays) -> Arrays:
            is_item = block["item_ids"].is_valid().to_numpy(zero_copy_only=False)
            texts = self._read(Documents.from_tokens([block], vocabulary.load()["terms"]).select(is_item))
            return {"item_ids": block["item_ids"].drop_null(), "lengths": np.diff(texts.offsets), "words": texts.words}

        blocks = list(corpus.tokens.map(read).collect(workspace))
        lengths, words = (np.concatenate([block[name] for block in blocks]) for name in ("lengths", "words"))
        rows = positions(ids.take(space.items), pa.concat_arrays([block["item_ids"] for block in blocks]))
        offsets = offsets_of(lengths[rows])
        words = words[np.arange(offsets[-1]) + np.repeat(offsets_of(lengths)[rows] - offsets[:-1], lengths[rows])]
        weights = {name: part for name, part in model.items() if name.startswith(_WEIGHT)}
        places = np.arange(len(words)) - np.repeat(offsets[:-1], lengths[rows])
        texts = scipy.sparse.csr_array((words, places, offsets), (len(rows), self.words))
        return replace(space, parts=weights | {"texts": texts})
