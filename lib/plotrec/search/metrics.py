"""Similarities, each as a dot product after a transform."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import scipy.sparse

from plotrec.kernels import postings, selector
from plotrec.kernels.locality import similar_together
from plotrec.search.dot import Barred, Dot
from plotrec.vectors.axes import axes_sample, principal_axes, rotate
from plotrec.vectors.space import DENSE_WIDTH, ItemVectors, lengths

_SKETCH_WIDTH = 48
_SMALLEST_PROBABILITY = 1e-12


class Metric(Dot, ABC):
    """A similarity between the items of one space."""

    @abstractmethod
    def rows(self, vectors: Any) -> Any:
        """The vectors as rows to compare."""

    def axes(self, vectors: Any) -> np.ndarray:
        """For `arrange`, if it rotates the rows."""
        return np.zeros(0)

    def arrange(self, vectors: Any, axes: np.ndarray) -> tuple[Any, np.ndarray]:
        """Rows to search, and the order of them that makes the search quickest."""
        rows = self.rows(vectors)
        return rows, similar_together(rows)

    def between(self, query_rows: Any, rows: Any) -> np.ndarray:
        """Every pair's similarity. Summing in float64 keeps it the same whatever other rows come with it."""
        products = self.left(query_rows).astype(np.float64) @ self.right(rows).astype(np.float64).T
        products = products.toarray() if scipy.sparse.issparse(products) else products  # type: ignore[attr-defined]
        return self.similarities(query_rows, products).astype(np.float32)


class Cosine(Metric):
    def rows(self, vectors: Any) -> Any:
        return vectors / lengths(vectors)[:, None]

    def similarities(self, query_rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return np.clip(products, -1, 1)

    def typical(self, means: np.ndarray) -> np.ndarray:
        return means / np.maximum(lengths(means), _SMALLEST_PROBABILITY)[:, None]

    def axes(self, vectors: Any) -> np.ndarray:
        return np.zeros(0) if scipy.sparse.issparse(vectors) else principal_axes(self.rows(axes_sample(vectors)))

    def arrange(self, vectors: Any, axes: np.ndarray) -> tuple[Any, np.ndarray]:
        rows = rotate(self.rows(vectors), axes)
        return rows, similar_together(np.ascontiguousarray(rows[:, :_SKETCH_WIDTH]))


class SparseCosine(Cosine):
    """Through an inverted index. Items that share no term are not neighbours."""

    def rows(self, vectors: Any) -> Any:
        return scipy.sparse.diags_array(1 / lengths(vectors)) @ vectors

    def arrange(self, vectors: Any, axes: np.ndarray) -> tuple[Any, np.ndarray]:
        return self.rows(vectors), np.arange(vectors.shape[0])

    def queries(self, rows: Any) -> tuple[np.ndarray, ...]:
        return rows.indptr.astype(np.int64), rows.indices.astype(np.int32), np.array(rows.data, np.float32)

    def scan(
        self, queries: tuple[np.ndarray, ...], rows: Any, labels: np.ndarray, barred: Barred, at_home: bool,
        heaps: np.ndarray,
    ) -> None:  # fmt: skip
        arguments: Any = (*queries, *self.queries(rows.tocsc()), labels, *barred, heaps)
        postings.scan_sparse(*arguments)


class MixedCosine(SparseCosine):
    """For unit vectors whose first `width` columns are dense, and whose others are sparse and never negative.

    The dense columns are searched alone first. An item that does not make that shortlist can only win through the
    index, and by at least as much as the shortlist's last falls short. Only positive scores make neighbours.
    """

    def __init__(self, width: int) -> None:
        self.width = width

    def _split(self, rows: Any) -> tuple[np.ndarray, Any]:
        return np.pad(rows[:, : self.width].toarray(), ((0, 0), (0, self.width == 0))), rows[:, self.width :]

    def arrange(self, vectors: Any, axes: np.ndarray) -> tuple[Any, np.ndarray]:
        return vectors, similar_together(self._split(vectors[:, : min(self.width, _SKETCH_WIDTH)])[0])

    def queries(self, rows: Any) -> tuple[Any, ...]:
        dense, sparse = self._split(rows)
        return dense, Dot().queries(dense), super().queries(sparse), []

    def scan(
        self, queries: tuple[Any, ...], rows: Any, labels: np.ndarray, barred: Barred, at_home: bool, heaps: np.ndarray
    ) -> None:
        (own, packed, terms, shortlists), (dense, sparse) = queries, self._split(rows)
        if not shortlists:  # they last from block to block
            shortlists.append(np.full((len(heaps), 2 * heaps.shape[1]), selector.EMPTY))
        Dot().scan(packed, dense, labels, barred, at_home, shortlists[0])
        arguments: Any = (*terms, *super().queries(sparse.tocsc()), own, dense, shortlists[0], labels, *barred, heaps)
        postings.scan_mixed(*arguments)


class Hellinger(Cosine):
    """One minus the squared Hellinger distance, which is the cosine of the square roots."""

    def rows(self, vectors: Any) -> Any:
        return super().rows(np.sqrt(vectors))


class Hamming(Metric):
    """The share of dimensions in which both are positive, or neither is."""

    def rows(self, vectors: Any) -> Any:
        return np.where(vectors > 0, np.float32(1), np.float32(-1))

    def similarities(self, query_rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return (1 + products / query_rows.shape[1]) / 2


class Divergence(Metric):
    def rows(self, vectors: Any) -> Any:
        rows = np.maximum(vectors, _SMALLEST_PROBABILITY, dtype=np.float32)
        return rows / rows.sum(axis=1, keepdims=True)

    def arrange(self, vectors: Any, axes: np.ndarray) -> tuple[Any, np.ndarray]:
        rows = self.rows(vectors)
        return rows, similar_together(np.sqrt(rows))

    def _less_own(self, query_rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        own = (query_rows * np.log(query_rows, dtype=np.float64)).sum(axis=1, keepdims=True)
        return np.minimum(products - own, 0)


class KullbackLeibler(Divergence):
    """exp(-KL(p, q)), where -KL = p . log q - p . log p."""

    _CHECKS = ()  # logarithms of small numbers make every tail long

    def _shift(self, rows: np.ndarray) -> np.float32:
        """Brings a typical logarithm near 0, where rounding does least harm."""
        return np.float32(np.log(rows.shape[1]) + 1)

    def right(self, rows: np.ndarray) -> np.ndarray:
        return np.log(rows) + self._shift(rows)

    def similarities(self, query_rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return np.exp(self._less_own(query_rows, products - self._shift(query_rows))).astype(np.float32)


class SymmetricKullbackLeibler(Divergence):
    """exp(-(KL(p, q) + KL(q, p)) / 2), where minus the sum is p . log q + log p . q - q . log q - p . log p."""

    _CHECKS = ()  # logarithms of small numbers make every tail long

    def left(self, rows: np.ndarray) -> np.ndarray:
        return np.hstack([rows, np.log(rows), np.ones((len(rows), 1), np.float32)])

    def right(self, rows: np.ndarray) -> np.ndarray:
        return np.hstack([np.log(rows), rows, -(rows * np.log(rows)).sum(axis=1, keepdims=True)])

    def similarities(self, query_rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return np.exp(self._less_own(query_rows, products) / 2).astype(np.float32)


_METRICS: dict[str, Metric] = {
    "cosine": Cosine(),
    "kl": KullbackLeibler(),
    "symmetric_kl": SymmetricKullbackLeibler(),
    "hellinger": Hellinger(),
    "hamming": Hamming(),
}


def metric_of(space: ItemVectors) -> Metric:
    if DENSE_WIDTH in space.parts:
        return MixedCosine(int(space.parts[DENSE_WIDTH][0]))
    return SparseCosine() if space.is_sparse else _METRICS[space.metric]
