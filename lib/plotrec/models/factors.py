"""Models that score a pair as user vector . item vector."""

from abc import ABC
from collections.abc import Callable

import numpy as np

from plotrec.arrays import Arrays
from plotrec.models.content import cover_catalogue
from plotrec.models.model import CONTENT, NOTHING, Model, Spaces, Users
from plotrec.models.serving import user_means
from plotrec.search.dot import Barred, Dot, principal_axes, rotate
from plotrec.search.topk import Ranking, top_k
from plotrec.vectors.space import lengths

_PAIRS_AT_ONCE = 16_384


class FactorModel(Model, ABC):
    """What `fit` shares is the rated items' `item_vectors`."""

    from_text: bool = True
    """Give unrated items factors by regression on their text vectors."""

    def text_spaces(self, usual: list[str]) -> list[str]:
        return usual if self.from_text else []

    def _cover(self, trained: Arrays, spaces: Spaces, size: int) -> Arrays:
        return cover_catalogue(trained, size, list(spaces.values()))

    def prepare(self, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
        items = self._cover(trained, spaces, len(is_candidate))
        labels, axes = (
            np.flatnonzero(is_candidate & (items["basis"] != NOTHING)),
            principal_axes(trained["item_vectors"]),
        )
        labels = labels[np.argsort(-lengths(items["vectors"])[labels], kind="stable")]  # long ones raise floors early
        return items | {"rows": rotate(items["vectors"][labels], axes), "labels": labels, "axes": axes}

    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(who))
        for part in (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(who), _PAIRS_AT_ONCE)):
            scores[part] = (users.vectors[who[part]] * prepared["vectors"][what[part]]).sum(axis=1, dtype=np.float64)
        return scores

    def as_ratings(
        self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        # The model's biases are measured against the films that were rated. For any other film the user's own mean
        # is the better start, moved by how the film differs from a typical one.
        shifts = user_means(prepared, users) - (users.vectors * prepared["typical"]).sum(axis=1, dtype=np.float64)
        return scores + np.where(prepared["basis"][what] == CONTENT, shifts[who], 0)

    def best_items(self, load: Callable[[], Arrays], users: Users, k: int, block_size: int) -> Ranking:
        seen = Barred(users.profiles.offsets, users.profiles.items)
        return top_k(Dot(), rotate(users.vectors, load()["axes"]), seen, load, k, block_size)
