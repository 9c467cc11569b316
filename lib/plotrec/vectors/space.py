"""The interface of a text representation, and the item vectors that come of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import scipy.sparse
from pyspark.sql import DataFrame

from plotrec.arrays import Arrays, positions, row_lists
from plotrec.options import Options
from plotrec.spark.tasks import run_numbered
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents

_FLOATS_A_TASK = 8_000_000
_SHORTEST = 1e-15


class TextSpace(Options, ABC):
    """A subclass's fields are its settings."""

    metric: str

    @abstractmethod
    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        """Train on the executors, and return all that `embed` needs."""

    @abstractmethod
    def embed(self, model: Arrays, documents: Documents) -> Any:
        """One float32 row for each document, dense or CSR, with zeros for one that it cannot place. Needs no Spark."""


class DenseSpace(TextSpace, ABC):
    metric: Literal["cosine", "hamming"] = "cosine"
    """How items are compared."""


def lengths(vectors: Any) -> np.ndarray:
    if scipy.sparse.issparse(vectors):
        return np.sqrt(vectors.power(2).sum(axis=1))
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


@dataclass(frozen=True)
class ItemVectors:
    """Vectors for the items that have one in a space."""

    metric: str
    items: np.ndarray
    """Ascending positions in the catalogue."""
    vectors: Any
    """Dense or CSR."""

    @property
    def is_sparse(self) -> bool:
        return scipy.sparse.issparse(self.vectors)

    def as_arrays(self) -> Arrays:
        return {"metric": pa.array([self.metric]), "items": self.items, "vectors": self.vectors}

    @classmethod
    def from_arrays(cls, content: Arrays) -> "ItemVectors":
        return cls(content["metric"][0].as_py(), content["items"], content["vectors"])

    @classmethod
    def with_direction(cls, metric: str, items: np.ndarray, vectors: Any) -> "ItemVectors":
        """Only the items whose vector is not zero, since no similarity to that is defined."""
        usable = lengths(vectors) > _SHORTEST
        return cls(metric, items, vectors) if usable.all() else cls(metric, items[usable], vectors[usable])


def embed_items(workspace: Workspace, corpus: Corpus, space: TextSpace, model: Arrays, ids: pa.Array) -> ItemVectors:
    """Embed on the executors. An item with no word in the vocabulary gets no vector."""
    shipped_model, vocabulary = workspace.ship(model), corpus.shipped_vocabulary

    def embed(block: Arrays) -> Arrays:
        documents = Documents.from_tokens([block], vocabulary.load()["terms"])
        wanted = block["item_ids"].is_valid().to_numpy(zero_copy_only=False) & (np.diff(documents.offsets) > 0)
        vectors = space.embed(shipped_model.load(), documents.select(wanted))
        return {"item_ids": block["item_ids"].filter(wanted), "vectors": vectors}

    blocks = list(corpus.tokens.map(embed).collect(workspace))
    items = positions(pa.concat_arrays([block["item_ids"] for block in blocks]), ids)
    stack: Any = scipy.sparse.vstack if scipy.sparse.issparse(blocks[0]["vectors"]) else np.vstack
    vectors, order = stack([block.pop("vectors") for block in blocks]), np.argsort(items)
    blocks.clear()
    return ItemVectors.with_direction(space.metric, items[order].astype(np.int64), vectors[order])


def vector_rows(workspace: Workspace, space: ItemVectors, ids: pa.Array) -> DataFrame:
    shipped = workspace.ship({"ids": ids.take(space.items), "vectors": space.vectors})
    size = max(1, _FLOATS_A_TASK * len(space.items) // space.vectors.size)

    def rows(number: int) -> Iterator[pa.RecordBatch]:
        items, part = shipped.load(), slice(number * size, (number + 1) * size)
        vectors = items["vectors"][part]
        if scipy.sparse.issparse(vectors):
            parts = (vectors.data, vectors.indices.astype(np.int32))
            values, indices = (pa.ListArray.from_arrays(vectors.indptr, part) for part in parts)
        else:
            values, indices = row_lists(vectors), pa.nulls(len(vectors), pa.list_(pa.int32()))
        yield pa.record_batch({"item_id": items["ids"][part], "vector": values, "indices": indices})

    schema = "item_id string, vector array<float>, indices array<int>"
    return run_numbered(workspace.spark, -(-len(space.items) // size), rows, schema)
