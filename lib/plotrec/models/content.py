"""Vectors for unrated items: a ridge regression from an item's text vectors to its factors."""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy.sparse

from plotrec.arrays import Arrays
from plotrec.models.model import CONTENT, basis_of
from plotrec.vectors.space import ItemVectors

_SKETCH_WIDTH = 1024
_ITEMS_AT_ONCE = 8192
_TRUSTED_AFTER_RATINGS = 50
_RIDGES = np.logspace(-4, 4, 33)


def _sketch(vectors: scipy.sparse.csr_array) -> np.ndarray:
    """Terms folded into a few columns with random signs, which keeps dot products on average."""
    signs = np.random.default_rng(0).choice([-1, 1], vectors.shape[1])
    parts = vectors.data * signs[vectors.indices], vectors.indices % _SKETCH_WIDTH, vectors.indptr
    return scipy.sparse.csr_array(parts, (vectors.shape[0], _SKETCH_WIDTH)).toarray()


def _features(spaces: Iterable[ItemVectors], items: np.ndarray) -> np.ndarray:
    """Each space's unit vectors side by side; zeros where an item is not in a space."""
    parts = []
    for space in spaces:
        rows = np.minimum(np.searchsorted(space.items, items), len(space.items) - 1)
        vectors = (_sketch(space.vectors[rows]) if space.is_sparse else space.vectors[rows]).astype(np.float64)
        vectors = np.sqrt(vectors) if space.metric in ("kl", "symmetric_kl", "hellinger") else vectors
        sizes = np.maximum(np.linalg.norm(vectors, axis=1), 1e-30)
        parts.append(vectors * ((space.items[rows] == items) / sizes)[:, None])
    return np.hstack(parts)


def _slices(count: int) -> Iterator[slice]:
    return (slice(start, start + _ITEMS_AT_ONCE) for start in range(0, count, _ITEMS_AT_ONCE))


def _regress(
    spaces: list[ItemVectors], items: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The features' mean, and the slopes whose ridge has the least leave-one-out error."""
    mean = sum(weights[part] @ _features(spaces, items[part]) for part in _slices(len(items))) / weights.sum()

    def weighted(part: slice) -> tuple[np.ndarray, np.ndarray]:
        roots = np.sqrt(weights[part, None])
        return roots * (_features(spaces, items[part]) - mean), roots * targets[part]

    gram, cross = np.zeros((len(mean), len(mean))), np.zeros((len(mean), targets.shape[1]))
    for features, values in map(weighted, _slices(len(items))):
        gram += features.T @ features
        cross += features.T @ values
    strengths, axes = np.linalg.eigh(gram)
    cross = axes.T @ cross

    sample = slice(None, None, 1 + len(items) // _ITEMS_AT_ONCE)
    features, values = weighted(sample)
    features = features @ axes

    def left_out_error(ridge: float) -> float:
        shrunk = features / (strengths + ridge)
        leverage = np.minimum((shrunk * features).sum(axis=1) + weights[sample] / weights.sum(), 1 - 1e-9)
        return float(np.square((values - shrunk @ cross) / (1 - leverage[:, None])).sum())

    return mean, axes @ (cross / (strengths + min(_RIDGES, key=left_out_error))[:, None])


def cover_catalogue(trained: Arrays, size: int, text_spaces: list[ItemVectors]) -> Arrays:
    """`vectors` for every item, each one's `basis`, and the `typical` vector, which those with no basis have."""
    rated, factors, counts = trained["rated"], trained["item_vectors"], trained["item_counts"]
    # A rarely rated item's factors are mostly shrinkage, and would teach the regression that every film is bland.
    trust = counts / (counts + _TRUSTED_AFTER_RATINGS)
    typical = (trust @ factors / trust.sum()).astype(np.float32)
    vectors, has_text = np.tile(typical, (size, 1)), np.zeros(size, bool)
    for space in text_spaces:
        has_text[space.items] = True
    examples = has_text[rated]
    basis = basis_of(trained, size, has_text & examples.any())
    if len(unrated := np.flatnonzero(basis == CONTENT)):
        mean, slopes = _regress(text_spaces, rated[examples], factors[examples] - typical, trust[examples])
        for part in _slices(len(unrated)):
            vectors[unrated[part]] += (_features(text_spaces, unrated[part]) - mean) @ slopes
    vectors[rated] = factors
    return {"vectors": vectors, "basis": basis, "typical": typical}
