"""The interface of a text representation, and the item vectors that come of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
import pyarrow as pa
import scipy.sparse
from pyspark.sql import DataFrame

from plotrec.arrays import Arrays, positions, row_digests, row_lists
from plotrec.options import Options
from plotrec.spark.blocks import Blocks
from plotrec.spark.tasks import run_numbered
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents

_FLOATS_A_TASK = 8_000_000
_SHORTEST = 1e-15
_PART = "parts."
DENSE_WIDTH = "dense_width"
"""The part that says how many leading columns of sparse vectors are filled in most rows."""
COLUMN_KEYS = "column_keys"
"""The part that has a hash of what each column stands for, where columns can come and go."""
DIGESTS, IS_SETTLED = "digests", "is_settled"


class Space(Options, ABC):
    """A subclass's fields are its settings."""

    metric: str
    extra: ClassVar[str | None] = None
    """The optional extra that it needs."""
    is_steady: ClassVar[bool] = True
    """Training it again on much the same texts gives much the same neighbours."""
    reads_details: ClassVar[bool] = False
    """It reads the items' other columns too."""

    @property
    def outside_path(self) -> str | None:
        """A file or folder that it reads besides the texts."""
        return None

    @property
    def builds_on(self) -> list[str]:
        """The spaces whose models `fit` reads from `corpus.fitted`."""
        return []

    @abstractmethod
    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        """Train on the executors, and return all that is needed to place a text."""

    @abstractmethod
    def place_items(self, workspace: Workspace, corpus: Corpus, model: Arrays, ids: pa.Array) -> "ItemVectors":
        """On the executors. For items that join a space later, `model` also has that space's `parts`."""


class TextSpace(Space, ABC):
    """A space that reads the corpus's stems."""

    def place_items(self, workspace: Workspace, corpus: Corpus, model: Arrays, ids: pa.Array) -> "ItemVectors":
        return embed_items(workspace, corpus, self.embed, self.metric, model, ids)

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


def _stacked(matrices: list[Any]) -> Any:
    return scipy.sparse.vstack(matrices) if scipy.sparse.issparse(matrices[0]) else np.vstack(matrices)


@dataclass(frozen=True)
class ItemVectors:
    """Vectors for the items that have one in a space."""

    metric: str
    items: np.ndarray
    """Ascending positions in the catalogue."""
    vectors: Any
    """Dense or CSR."""
    parts: Arrays = field(default_factory=dict)
    """What some spaces keep beside their vectors: see `cnn` and `hybrid`. A sparse part has a row for each item."""

    @property
    def is_sparse(self) -> bool:
        return scipy.sparse.issparse(self.vectors)

    def unit_rows(self, items: np.ndarray) -> Any:
        """These items' vectors at length 1, or zeros if they have none. A distribution gives its square roots."""
        rows = np.minimum(np.searchsorted(self.items, items), len(self.items) - 1)
        vectors = self.vectors[rows]
        vectors = np.sqrt(vectors) if self.metric in ("kl", "symmetric_kl", "hellinger") else vectors
        scales = ((self.items[rows] == items) / lengths(vectors)).astype(np.float32)
        return scipy.sparse.diags_array(scales) @ vectors if self.is_sparse else vectors * scales[:, None]

    def digests(self) -> np.ndarray:
        """For each item, a hash of all that its similarity to a settled item depends on."""
        return self.parts[DIGESTS] if DIGESTS in self.parts else row_digests(self.vectors)

    def is_settled(self) -> np.ndarray:
        return self.parts[IS_SETTLED] > 0 if IS_SETTLED in self.parts else np.ones(len(self.items), bool)

    def select(self, rows: np.ndarray) -> "ItemVectors":
        parts = {name: part[rows] if scipy.sparse.issparse(part) else part for name, part in self.parts.items()}
        return ItemVectors(self.metric, self.items[rows], self.vectors[rows], parts)

    def joined(self, other: "ItemVectors") -> "ItemVectors":
        """With other items, placed by the same model."""
        parts = {
            name: _stacked([part, other.parts[name]])
            for name, part in self.parts.items()
            if scipy.sparse.issparse(part)
        }
        items, vectors = np.concatenate([self.items, other.items]), _stacked([self.vectors, other.vectors])
        return ItemVectors(self.metric, items, vectors, self.parts | parts).select(np.argsort(items))

    def as_arrays(self) -> Arrays:
        parts = {f"{_PART}{name}": part for name, part in self.parts.items()}
        return {"metric": pa.array([self.metric]), "items": self.items, "vectors": self.vectors, **parts}

    @classmethod
    def from_arrays(cls, content: Arrays) -> "ItemVectors":
        parts = {name.removeprefix(_PART): part for name, part in content.items() if name.startswith(_PART)}
        return cls(content["metric"][0].as_py(), content["items"], content["vectors"], parts)

    @classmethod
    def empty(cls) -> "ItemVectors":
        return cls("cosine", np.zeros(0, int), np.zeros((0, 1), np.float32))

    @classmethod
    def with_direction(cls, metric: str, items: np.ndarray, vectors: Any) -> "ItemVectors":
        """Only the items whose vector is not zero, since no similarity to that is defined."""
        usable = lengths(vectors) > _SHORTEST
        return cls(metric, items, vectors) if usable.all() else cls(metric, items[usable], vectors[usable])


def embed_items(
    workspace: Workspace, corpus: Corpus, embed: Callable[[Arrays, Documents], Any], metric: str, model: Arrays,
    ids: pa.Array,
) -> ItemVectors:  # fmt: skip
    """An item with no word in the vocabulary gets no vector."""
    shipped_model, vocabulary = workspace.ship(model), corpus.shipped_vocabulary

    def embedded(block: Arrays) -> Arrays:
        documents = Documents.from_tokens([block], vocabulary.load()["terms"])
        wanted = block["item_ids"].is_valid().to_numpy(zero_copy_only=False) & (np.diff(documents.offsets) > 0)
        vectors = embed(shipped_model.load(), documents.select(wanted))
        return {"item_ids": block["item_ids"].filter(wanted), "vectors": vectors}

    return collect_vectors(workspace, corpus.tokens.map(embedded), metric, ids)


def collect_vectors(workspace: Workspace, embedded: Blocks, metric: str, ids: pa.Array) -> ItemVectors:
    """From blocks of `item_ids` and `vectors`."""
    blocks = list(embedded.collect(workspace))
    items = positions(pa.concat_arrays([block["item_ids"] for block in blocks]), ids)
    vectors, order = _stacked([block.pop("vectors") for block in blocks]), np.argsort(items)
    blocks.clear()
    return ItemVectors.with_direction(metric, items[order].astype(np.int64), vectors[order])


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
