"""Similarities, each as a dot product after a transform, with a bound on what unscored dimensions can add."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from plotrec.kernels.locality import similar_together
from plotrec.kernels.topk import GROUP, PANEL, interleave

_ROWS_AT_ONCE = 8192
_AXES_SAMPLE = 20_000
_SKETCH_WIDTH = 48


class Queries(NamedTuple):
    values: np.ndarray
    dimensions: np.ndarray
    tails: np.ndarray


class Candidates(NamedTuple):
    values: np.ndarray
    tails: np.ndarray


def principal_axes(vectors: np.ndarray) -> np.ndarray:
    """A rotation that puts most of each vector's length in its first dimensions, and changes no dot product."""
    sample = vectors[:: 1 + len(vectors) // _AXES_SAMPLE].astype(np.float64)
    return np.ascontiguousarray(np.linalg.eigh(sample.T @ sample)[1][:, ::-1])


def rotate(vectors: np.ndarray, axes: np.ndarray) -> np.ndarray:
    rotated = np.empty(vectors.shape, np.float32)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        rotated[start : start + _ROWS_AT_ONCE] = vectors[start : start + _ROWS_AT_ONCE] @ axes
    return rotated


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def _sums_after(values: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For each stop, the sum of `values[:, stop:]`, along the second axis."""
    sums = np.zeros((len(values), len(stops), *values.shape[2:]), np.float32)
    for stretch in reversed(range(len(stops) - 1)):
        sums[:, stretch] = sums[:, stretch + 1] + values[:, stops[stretch] : stops[stretch + 1]].sum(axis=1)
    return sums


class Dot:
    """The tail of a dot product is at most the product of the tails' lengths."""

    _CHECKS: tuple[int, ...] = (24, 56, 96, 144, 208, 320, 512)

    def stops(self, width: int) -> np.ndarray:
        """After how many dimensions to check the bound. A check costs about as much as ten dimensions."""
        return np.array([*(stop for stop in self._CHECKS if stop < width), width])

    def _tails(self, bunches: np.ndarray) -> np.ndarray:
        width, squares = bunches.shape[1], np.square(bunches)
        rounding = width * 2.0**-22 * squares.sum(axis=1, keepdims=True)  # covers float32's error in the sums
        return np.sqrt(_sums_after(squares, self.stops(width)) + rounding)

    def queries(self, rows: np.ndarray) -> Queries:
        values = interleave(rows, GROUP)
        return Queries(values, np.tile(np.arange(rows.shape[1], dtype=np.int32), (len(values), 1)), self._tails(values))

    def candidates(self, rows: np.ndarray) -> Candidates:
        values = interleave(rows, PANEL)
        return Candidates(values, self._tails(values))

    def similarities(self, query_rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return products


class Metric(Dot, ABC):
    """A similarity between the items of one space."""

    @abstractmethod
    def arrange(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The vectors as rows to search, and the order of rows that makes the search quickest."""


class Cosine(Metric):
    def similarities(self, query_rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return np.clip(products, -1, 1)

    def arrange(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sample = vectors[:: 1 + len(vectors) // _AXES_SAMPLE]
        rows = rotate(vectors, principal_axes(sample / lengths(sample)[:, None]))
        rows /= lengths(vectors)[:, None]
        return rows, similar_together(np.ascontiguousarray(rows[:, :_SKETCH_WIDTH]))


class KullbackLeibler(Metric):
    """exp(-KL(p, q)), where -KL = p . log q - p . log p.

    Queries score their heaviest topics first. If p has mass m left, the log-sum inequality caps the rest of
    p . log q at the sum of p log(p / m), whatever q is.
    """

    _SMALLEST_PROBABILITY = 1e-12
    _CHECKS = (12, 28, 64, 128)

    def queries(self, rows: np.ndarray) -> Queries:
        groups, stops = interleave(rows, GROUP), self.stops(rows.shape[1])
        dimensions = np.argsort(-groups.sum(axis=2), axis=1, kind="stable")
        values = np.take_along_axis(groups, dimensions[:, :, None], axis=1)
        mass = np.maximum(_sums_after(values, stops), self._SMALLEST_PROBABILITY)
        rounding = 1e-5 * rows.shape[1]
        tails = _sums_after(values * np.log(values), stops) - mass * np.log(mass) + rounding
        return Queries(values, dimensions.astype(np.int32), tails)

    def candidates(self, rows: np.ndarray) -> Candidates:
        values = interleave(np.log(rows), PANEL)
        return Candidates(values, np.ones((len(values), len(self.stops(rows.shape[1])), PANEL), np.float32))

    def similarities(self, query_rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        own = (query_rows * np.log(query_rows, dtype=np.float64)).sum(axis=1, keepdims=True)
        return np.exp(np.minimum(products - own, 0)).astype(np.float32)

    def arrange(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.maximum(vectors, self._SMALLEST_PROBABILITY, dtype=np.float32)
        rows /= rows.sum(axis=1, keepdims=True)
        return rows, similar_together(np.sqrt(rows))


METRICS: dict[str, Metric] = {"cosine": Cosine(), "kl": KullbackLeibler()}
