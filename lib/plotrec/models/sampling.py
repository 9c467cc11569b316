"""The one sampler behind every model that learns from consumed and unconsumed items."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from plotrec.kernels.pairwise import WEAK, draw_pairs
from plotrec.models.feedback import Feedback
from plotrec.models.graph import FRIENDS_LATEST, Graph
from plotrec.models.profiles import Profiles
from plotrec.options import Options
from plotrec.spark.rounds import Shard

_LEAST_LIKING = 0.1  # a rating of about one deviation below the mean


class Consuming(Options):
    consumed_from: float | None = None
    """The lowest rating or amount that counts as consumed. Unset: all but ratings that are well below the mean."""

    def consumed(self, feedback: Feedback) -> Profiles:
        """With items numbered among the rated ones."""
        is_opinion = feedback.setting.explicit & ~np.isnan(feedback.values)
        wanted = feedback.liking > _LEAST_LIKING * is_opinion
        if self.consumed_from is not None:
            wanted = ~(feedback.profiles.values < self.consumed_from)
        return feedback.profiles._replace(items=feedback.items).keeping(wanted)


@dataclass
class Sampler:
    """By default all that friends have consumed is one class. See `draw_pairs`."""

    own: Profiles
    graph: Graph
    theirs: list[np.ndarray]
    ties: np.ndarray
    marks: np.ndarray
    classes: np.ndarray = field(default_factory=lambda: np.ones(4, np.int64))
    is_chain: bool = True

    def __post_init__(self) -> None:
        self._links = self.graph.sparse

    @classmethod
    def start(
        cls, shard: Shard, own: Profiles, graph: Graph, items: int
    ) -> Generator[np.ndarray, np.ndarray, "Sampler"]:
        theirs = yield from graph.friends_rows(shard, *own.latest(FRIENDS_LATEST).sparse[:2])
        return cls(own, graph, theirs, np.full(graph.matrix.nnz, WEAK, np.int32), np.zeros(items, np.int32))

    def draw(self, users: np.ndarray, draws: np.ndarray, state: np.uint64) -> np.ndarray:
        friends: Any = *self._links, self.ties, *self.theirs, self.classes, self.is_chain, self.marks, state
        return draw_pairs(users, draws, self.own.offsets, self.own.items, *friends)
