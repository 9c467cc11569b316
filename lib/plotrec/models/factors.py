"""Models that score a pair as user vector . item vector."""

from abc import ABC
from collections.abc import Callable

import numpy as np

from plotrec.arrays import Arrays
from plotrec.kernels.pairs import pair_dots
from plotrec.models.content import doubt, guess, is_described, regress
from plotrec.models.feedback import Spaces
from plotrec.models.model import CONTENT, NOTHING, Asked, Model, Users, basis_of
from plotrec.models.serving import user_means
from plotrec.search.dot import Dot
from plotrec.search.topk import Ranking, top_k
from plotrec.vectors.axes import principal_axes, rotate
from plotrec.vectors.space import lengths


def searchable(vectors: np.ndarray, labels: np.ndarray, typical: np.ndarray) -> Arrays:
    """Candidates as `best_by_dot` loads them, on the axes of some `typical` vectors."""
    # A column that is the same for all only shifts a user's scores, but would drown the others when rounded to bytes.
    fixed = vectors[:1].sum(axis=0) * (vectors == vectors[:1]).all(axis=0)
    vectors, axes = vectors - fixed, principal_axes(typical * (fixed == 0)) * (fixed == 0)[:, None]
    order = np.argsort(-lengths(vectors), kind="stable")  # long ones raise floors early
    return {"rows": rotate(vectors[order], axes), "labels": labels[order], "axes": axes, "fixed": fixed}


def best_by_dot(load: Callable[[], Arrays], users: Users, k: int, block_size: int) -> Ranking:
    labels, scores = ranking = top_k(Dot(), rotate(users.vectors, load()["axes"]), users.seen, load, k, block_size)
    if not load()["fixed"].any():
        return ranking
    scores += (users.vectors * load()["fixed"]).sum(axis=1, keepdims=True, dtype=np.float64)
    order = np.lexsort([labels, -scores, labels < 0])  # the shift can round two scores into a tie
    return Ranking(*(np.take_along_axis(part, order, axis=1) for part in (labels, scores)))


class FactorModel(Model, ABC):
    """What `fit` shares is the rated items' `item_vectors`."""

    has_factors = True

    from_text: bool = True
    """Give unrated items factors by regression on their text and attributes."""

    def text_spaces(self, usual: list[str]) -> list[str]:
        return usual if self.from_text else []

    def cover(self, trained: Arrays, spaces: Spaces, size: int) -> Arrays:
        """`vectors` for every item, each one's `basis`, and the `typical` vector, which those with no basis have."""
        rated, factors, counts = trained["rated"], trained["item_vectors"], trained["item_counts"]
        described = is_described(spaces, size)
        basis = basis_of(trained, size, described & described[rated].any())
        unrated = np.flatnonzero(basis == CONTENT)
        regression = regress(spaces if len(unrated) else {}, rated, factors, counts, doubt(counts))
        vectors = np.tile(regression["mean"], (size, 1))
        vectors[rated], vectors[unrated] = factors, guess(regression, spaces, unrated)
        return {"vectors": vectors, "basis": basis, "typical": regression["mean"]}

    def prepare(self, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
        items = self.cover(trained, spaces, len(is_candidate))
        labels = np.flatnonzero(is_candidate & (items["basis"] != NOTHING))
        return items | searchable(items["vectors"][labels], labels, trained["item_vectors"])

    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        return pair_dots(np.ascontiguousarray(users.vectors), prepared["vectors"], who, what).astype(np.float64)

    def on_scale(self, prepared: Arrays, scores: np.ndarray) -> np.ndarray:
        return scores

    def as_ratings(self, prepared: Arrays, users: Users, asked: Asked) -> np.ndarray:
        # The model's biases are measured against the films that were rated. For any other film the user's own mean
        # is the better start, moved by how the film differs from a typical one.
        typical = self.on_scale(prepared, (users.vectors * prepared["typical"]).sum(axis=1, dtype=np.float64))
        shifts, ratings = user_means(prepared, users) - typical, self.on_scale(prepared, asked.scores())
        return ratings + np.where(prepared["basis"][asked.what] == CONTENT, shifts[asked.who], 0)

    def best_items(self, load: Callable[[], Arrays], users: Users, k: int, block_size: int) -> Ranking:
        return best_by_dot(load, users, k, block_size)
