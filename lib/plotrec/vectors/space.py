"""The interface of a text representation, and the item vectors that come of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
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

    metric: ClassVar[str]

    @abstractmethod
    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        """Train on the executors, and return all that `embed` needs."""

    @abstractmethod
    def embed(self, model: Arrays, documents: Documents) -> np.ndarray:
        """One float32 row for each document. Needs no Spark."""


@dataclass(frozen=True)
class ItemVectors:
    """Vectors for the items that have one in a space."""

    metric: str
    items: np.ndarray
    """Ascending positions in the catalogue."""
    vectors: np.ndarray

    @classmethod
    def with_direction(cls, metric: str, items: np.ndarray, vectors: np.ndarray) -> "ItemVectors":
        """Only the items whose vector is not zero, since no similarity to that is defined."""
        usable = np.einsum("ij,ij->i", vectors, vectors) > _SHORTEST**2
        return cls(metric, items, vectors) if usable.all() else cls(metric, items[usable], vectors[usable])


def embed_items(workspace: Workspace, corpus: Corpus, space: TextSpace, model: Arrays, ids: pa.Array) -> ItemVectors:
    """Embed on the executors. An item with no word in the vocabulary gets no vector."""
    shipped_model, vocabulary = workspace.ship(model), corpus.shipped_vocabulary

    def embed(block: Arrays) -> Arrays:
        documents = Documents.from_tokens([block], vocabulary.load()["terms"])
        wanted = block["item_ids"].is_valid().to_numpy(zero_copy_only=False) & (np.diff(documents.offsets) > 0)
        vectors = space.embed(shipped_model.load(), documents.select(wanted))
        return {"item_ids": block["item_ids"].filter(wanted), "vectors": vectors}

    matrix = None
    for block in corpus.tokens.map(embed).collect(workspace):
        if matrix is None:
            matrix = np.zeros((len(ids), block["vectors"].shape[1]), np.float32)
        matrix[positions(block["item_ids"], ids)] = block["vectors"]
    assert matrix is not None
    return ItemVectors.with_direction(space.metric, np.arange(len(ids)), matrix)


def vector_rows(workspace: Workspace, space: ItemVectors, ids: pa.Array) -> DataFrame:
    shipped = workspace.ship({"ids": ids.take(space.items), "vectors": space.vectors})
    size = max(1, _FLOATS_A_TASK // space.vectors.shape[1])

    def rows(number: int) -> Iterator[pa.RecordBatch]:
        items, part = shipped.load(), slice(number * size, (number + 1) * size)
        yield pa.record_batch({"item_id": items["ids"][part], "vector": row_lists(items["vectors"][part])})

    return run_numbered(workspace.spark, -(-len(space.items) // size), rows, "item_id string, vector array<float>")
