"""LIVR (Cheng, Cui and Yu): each side's embedding is pooled with its topics', and their product feeds a network."""

import numpy as np
import scipy.sparse
from pydantic import Field

from plotrec.arrays import Arrays
from plotrec.models.feedback import Feedback, Spaces
from plotrec.models.model import basis_of
from plotrec.models.neural.model import Neural, layers, network_of
from plotrec.models.neural.network import pooled
from plotrec.models.profiles import Profiles
from plotrec.vectors.registry import TopicSpace

_FALLBACK_TOPICS = 3
_TOPIC_START = 0.5, 0.1  # the mean and deviation; the input multiplies four embeddings, so small ones would stall


def topic_sets(shares: np.ndarray, threshold: float) -> np.ndarray:
    """The topics above the threshold, or else the top three. A last column marks the rows that have no topics."""
    members, is_top = shares > threshold, np.zeros(shares.shape, bool)
    np.put_along_axis(is_top, np.argsort(-shares, axis=1, kind="stable")[:, :_FALLBACK_TOPICS], True, axis=1)
    members |= is_top & (shares > 0) & ~members.any(axis=1, keepdims=True)
    return np.column_stack([members, ~members.any(axis=1)]).astype(np.float32)


class Livr(Neural):
    rank: int = Field(64, ge=1, le=1024)
    """The width of the embeddings and of the layers."""
    depth: int = Field(3, ge=0, le=16)
    """The number of hidden layers."""
    space: TopicSpace = "film_lda"
    """The topic model."""
    threshold: float = Field(0.1, gt=0, lt=1)
    """A topic is in a film's or a user's set if it has more than this share."""

    def text_spaces(self, usual: list[str]) -> list[str]:
        return [self.space]

    def _shares(self, spaces: Spaces, size: int) -> np.ndarray:
        """For the whole catalogue, with zeros for an item that has no text."""
        space = spaces.get(self.space)
        shares = np.zeros((size, space.vectors.shape[1] if space else 0), np.float32)
        if space:
            shares[space.items] = space.vectors
        return shares

    def members(self, feedback: Feedback, consumed: Profiles) -> Arrays:
        shares = self._shares(feedback.setting.content, feedback.setting.size)[feedback.rated]
        parts = np.ones(len(consumed.items), np.float32), consumed.items, consumed.offsets
        sums = scipy.sparse.csr_array(parts, (feedback.user_count, len(shares))) @ shares
        means = sums / np.maximum(sums.sum(axis=1, keepdims=True), 1e-30)
        return {"user": topic_sets(means, self.threshold), "item": topic_sets(shares, self.threshold)}

    def first_weights(self, rng: np.random.Generator, topics: int) -> Arrays:
        users, items = rng.normal(*_TOPIC_START, (2, topics, self.rank))
        return {"user_topics": users, "item_topics": items} | layers(rng, *[self.rank] * (1 + self.depth))

    def prepare(self, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
        shares, own = self._shares(spaces, len(is_candidate)), super().prepare(trained, spaces, is_candidate)
        vectors = pooled(own["vectors"], topic_sets(shares, self.threshold), network_of(trained)["item_topics"])
        return {"vectors": vectors, "basis": basis_of(trained, len(shares), shares.sum(axis=1) > 0)}
