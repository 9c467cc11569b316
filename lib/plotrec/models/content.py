"""Vectors for unrated items: a ridge regression from an item's text vectors to its factors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from plotrec.models.factors import Factors
from plotrec.vectors.space import ItemVectors

MODEL, CONTENT, NOTHING = 0, 1, 2
_ITEMS_AT_ONCE = 8192
_TRUSTED_AFTER_RATINGS = 50
_RIDGES = np.logspace(-4, 4, 33)


@dataclass(frozen=True)
class AllItems:
    """A vector for every item in the catalogue."""

    vectors: np.ndarray
    basis: np.ndarray
    """What each vector rests on: MODEL, CONTENT, or NOTHING, in which case it is the typical item's."""
    typical: np.ndarray


def _features(spaces: Iterable[ItemVectors], items: np.ndarray) -> np.ndarray:
    """Each space's unit vectors side by side; zeros where an item is not in a space."""
    parts = []
    for space in spaces:
        rows = np.minimum(np.searchsorted(space.items, items), len(space.items) - 1)
        vectors = space.vectors[rows].astype(np.float64)
        vectors = np.sqrt(vectors) if space.metric == "kl" else vectors
        parts.append(vectors * ((space.items[rows] == items) / np.linalg.norm(vectors, axis=1))[:, None])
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


def cover_catalogue(factors: Factors, rating_counts: np.ndarray, text_spaces: list[ItemVectors]) -> AllItems:
    counts = rating_counts[factors.items]
    # A rarely rated item's factors are mostly shrinkage, and would teach the regression that every film is bland.
    trust = counts / (counts + _TRUSTED_AFTER_RATINGS)
    typical = (trust @ factors.item_vectors / trust.sum()).astype(np.float32)
    vectors, basis = np.tile(typical, (len(rating_counts), 1)), np.full(len(rating_counts), NOTHING, np.int8)

    has_text = np.zeros(len(rating_counts), bool)
    for space in text_spaces:
        has_text[space.items] = True
    examples, unrated = has_text[factors.items], np.flatnonzero(has_text & (rating_counts == 0))
    if examples.any() and len(unrated):
        mean, slopes = _regress(
            text_spaces, factors.items[examples], factors.item_vectors[examples] - typical, trust[examples]
        )
        for part in _slices(len(unrated)):
            vectors[unrated[part]] += (_features(text_spaces, unrated[part]) - mean) @ slopes
        basis[unrated] = CONTENT
    vectors[factors.items], basis[factors.items] = factors.item_vectors, MODEL
    return AllItems(vectors, basis, typical)
