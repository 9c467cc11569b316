"""What TECCS and TEICS share: features from one text space, and unrated items' factors that come of those alone."""

from abc import ABC
from collections.abc import Generator
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from plotrec.arrays import Arrays
from plotrec.models.factors import FactorModel
from plotrec.models.feedback import Feedback, Spaces
from plotrec.models.model import Asked, Users, basis_of
from plotrec.spark.rounds import Shard, share_out
from plotrec.vectors.registry import known_space
from plotrec.vectors.space import ItemVectors

_SPARE_COMPONENTS, _POWER_STEPS = 16, 6
_LEAST_VARIANCE = 1e-7


def principal_components(space: ItemVectors, count: int) -> np.ndarray:
    """The leading components of the items' unit vectors, each with variance 1; fewer if the vectors span fewer.

    Found by subspace iteration (Halko, Martinsson and Tropp 2011), which leaves sparse vectors sparse.
    """
    if (size := len(space.items)) < 2:
        return np.zeros((size, 0), np.float32)
    rows = space.unit_rows(space.items)

    def spread(columns: np.ndarray) -> np.ndarray:
        """The centred rows' Gram matrix, times these."""
        product = (rows @ (rows.T @ (columns - columns.mean(axis=0)).astype(np.float32))).astype(np.float64)
        return product - product.mean(axis=0)

    basis = np.random.default_rng(0).normal(size=(size, count + _SPARE_COMPONENTS))
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(spread(basis))[0]
    strengths, axes = np.linalg.eigh(basis.T @ spread(basis))
    leading = np.flatnonzero(strengths > _LEAST_VARIANCE * size)[::-1][:count]
    return (basis @ axes[:, leading] * np.sqrt(size)).astype(np.float32)


def components_together(shard: Shard, space: ItemVectors, count: int) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
    """One shard finds them for all, since a component's sign can differ between machines."""
    (found,) = yield from share_out(shard, [lambda: {"components": principal_components(space, count).ravel()}])
    return found["components"].reshape(len(space.items), len(found["components"]) // max(len(space.items), 1))


def rated_with_text(feedback: Feedback, space: ItemVectors) -> tuple[np.ndarray, np.ndarray]:
    """Their numbers among the rated items, and their rows in the space."""
    return np.intersect1d(feedback.rated, space.items, assume_unique=True, return_indices=True)[1:]


class TextFactorModel(FactorModel, ABC):
    """`fit` also shares `text_items`, and the `text_vectors` that those have if they are unrated."""

    space: Annotated[str, AfterValidator(known_space)] = "word2vec"
    """Any text space. The paper's is `cnn`, which needs PyTorch."""
    from_text: bool = True
    """Score unrated items by their text."""

    def text_spaces(self, usual: list[str]) -> list[str]:
        return [self.space]

    def text_of(self, feedback: Feedback) -> ItemVectors:
        return feedback.setting.content.get(self.space) or ItemVectors.empty()

    def cover(self, trained: Arrays, spaces: Spaces, size: int) -> Arrays:
        typical, described = trained["item_vectors"].mean(axis=0), trained["text_items"]
        vectors = np.tile(typical, (size, 1))
        vectors[described] = trained["text_vectors"]
        vectors[trained["rated"]] = trained["item_vectors"]
        is_learnt = self.from_text and np.isin(trained["rated"], described).any()
        basis = basis_of(trained, size, described if is_learnt else None)
        return {"vectors": vectors, "basis": basis, "typical": typical}

    def as_ratings(self, prepared: Arrays, users: Users, asked: Asked) -> np.ndarray:
        return asked.scores()  # the paper has one formula for rated and unrated items
