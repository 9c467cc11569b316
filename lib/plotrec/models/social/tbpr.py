"""BPR with strong and weak ties (Wang et al. 2016).

A tie's strength is the Jaccard index of the two users' friends, and it is strong above a threshold T, which is learnt.
The lead between what only weak ties have and what only strong ones have is scaled by

    c = g / (1 + g), where g = (the mean strong tie - T) (T - the mean weak tie)
"""

from collections.abc import Generator
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from plotrec.kernels.links import compare_linked
from plotrec.kernels.pairwise import BETTER, CLASSES, NONE, STRONG, WEAK
from plotrec.models.graph import Graph, Summing
from plotrec.models.model import Social
from plotrec.models.sampling import Sampler
from plotrec.models.social.bpr import Bpr, Lesson
from plotrec.spark.rounds import Shard, gather

_JOINT, _PREFERRED, _OTHER = 1, 2, 3
_SCALED, _LAST = 8 * _PREFERRED + _OTHER, 8 * _OTHER + NONE
_MEDIAN_FROM = 1_000_000


def tie_strengths(shard: Shard, graph: Graph) -> Summing:
    rows = *graph.sparse, graph.matrix.data
    offsets, friends, weights = yield from graph.friends_rows(shard, *rows)
    shared = compare_linked(*graph.sparse, *rows, offsets, friends, weights, len(graph.followers))[:, 0]
    return shared / (np.repeat(graph.friend_counts, graph.friend_counts) + np.diff(offsets)[rows[1]] - shared)


def scale_and_slope(threshold: float, weak: float, strong: float) -> tuple[float, float]:
    """c, and its derivative by the threshold."""
    gap = (strong - threshold) * (threshold - weak)
    return gap / (1 + gap), (strong + weak - 2 * threshold) / (1 + gap) ** 2


class Ties(Lesson):
    def __init__(self, sampler: Sampler, strengths: np.ndarray, sample: np.ndarray, rate: float, ridge: float) -> None:
        """`sample` has the strengths of some of every shard's ties."""
        super().__init__(sampler)
        self.strengths, self._rate, self._ridge = strengths, rate, ridge
        levels = np.unique(sample) if len(sample) else np.zeros(1)
        self._range = levels[0], levels[-2:][0]  # within it, both kinds of tie remain
        self.threshold = float(np.median(sample)) if len(sample) else 0
        self._scale = self._slope = 0.0
        self._pulls = np.zeros(2)

    def draw(self, users: np.ndarray, draws: np.ndarray, state: np.uint64) -> np.ndarray:
        """c is so near 0 that it would cut the chain in two, so the items on either side are paired across it too."""
        pairs = super().draw(users, draws, state)
        before, after = pairs[:-1], pairs[1:]
        is_into, is_out_of = (own[:, CLASSES] == _SCALED for own in (after, before))
        is_bridged = (is_into & (before[:, CLASSES] % 8 == _PREFERRED)) | (is_out_of & (after[:, CLASSES] == _LAST))
        bridges = after[is_bridged]
        bridges[:, BETTER], bridges[:, CLASSES] = before[is_bridged, BETTER], 0
        return np.vstack([pairs, bridges])

    def scales(self, pairs: np.ndarray) -> np.ndarray:
        return np.where(pairs[:, CLASSES] == _SCALED, np.float32(self._scale), np.float32(1))

    def observe(self, pairs: np.ndarray, leads: np.ndarray) -> None:
        leads = leads[pairs[:, CLASSES] == _SCALED].astype(float)
        self._pulls += [(expit(-self._scale * leads) * leads).sum(), len(leads)]

    def revise(self) -> Generator[np.ndarray, np.ndarray, None]:
        (pull, count), self._pulls = (yield self._pulls), np.zeros(2)
        if count:
            self.threshold += self._rate * (pull / count * self._slope - self._ridge * self.threshold)
        self.threshold = float(np.clip(self.threshold, *self._range))
        is_strong = self.strengths > self.threshold
        self.sampler.ties[:] = np.where(is_strong, STRONG, WEAK)
        sums, counts = yield np.array([np.bincount(is_strong, part, 2) for part in (self.strengths, None)], float)
        means = np.where(counts > 0, sums / np.maximum(counts, 1), self.threshold)
        self._scale, self._slope = scale_and_slope(self.threshold, *means)


class Tbpr(Social, Bpr):
    has_bias = False

    prefer: Literal["weak", "strong"] = "weak"
    """TBPR-W ranks what only weak ties have above what only strong ties have; TBPR-S the other way."""
    threshold_rate: float = Field(0.1, ge=0)
    """The threshold's step size, once an epoch."""
    threshold_regularisation: float = Field(0.1, ge=0)
    """The ridge on the threshold."""

    def lesson(self, shard: Shard, sampler: Sampler) -> Generator[np.ndarray, np.ndarray, Lesson]:
        kinds = [WEAK, STRONG] if self.prefer == "weak" else [STRONG, WEAK]
        sampler.classes[[WEAK | STRONG, *kinds]] = _JOINT, _PREFERRED, _OTHER
        strengths = yield from tie_strengths(shard, sampler.graph)
        sample = yield from gather(shard, strengths[:: 1 + int(sampler.graph.followers.sum()) // _MEDIAN_FROM])
        ties = Ties(sampler, strengths, sample, self.threshold_rate, self.threshold_regularisation)
        yield from ties.revise()
        return ties
