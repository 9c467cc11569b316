"""The interface of a recommender. Ids, fallbacks and clipping are not its business: see `serving`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from typing import ClassVar, NamedTuple, TypeVar

import numpy as np

from plotrec.arrays import Arrays
from plotrec.ingest.ratings import LONGEST_HISTORY
from plotrec.models.feedback import Feedback, Spaces
from plotrec.models.profiles import Profiles
from plotrec.options import Options
from plotrec.search.dot import Barred
from plotrec.search.topk import Ranking
from plotrec.spark.rounds import Shard

MODEL, CONTENT, NOTHING = 0, 1, 2
"""What an item's scores rest on: its ratings, its content, or nothing, and then the model is not asked about it."""

Space = TypeVar("Space")
Fitting = Generator[np.ndarray, np.ndarray, tuple[np.ndarray, Arrays]]


class Users(NamedTuple):
    profiles: Profiles
    vectors: np.ndarray
    whole: Profiles | None = None
    """All that may not be listed, where that is more than the profiles: those before `shortened`, and exclusions."""

    @property
    def seen(self) -> Barred:
        profiles = self.whole or self.profiles
        return Barred(profiles.offsets, profiles.items)

    def shortened(self) -> "Users":
        """With the rows that a model was trained on."""
        return Users(self.profiles.latest(LONGEST_HISTORY), self.vectors, self.whole or self.profiles)

    def part(self, users: slice) -> "Users":
        return Users(self.profiles.part(users), self.vectors[users], self.whole and self.whole.part(users))

    def select(self, users: np.ndarray) -> "Users":
        return Users(self.profiles.select(users), self.vectors[users], self.whole and self.whole.select(users))


class Asked(NamedTuple):
    """Pairs to predict ratings for."""

    who: np.ndarray
    what: np.ndarray
    when: np.ndarray
    """In seconds, or NaN."""
    scores: Callable[[], np.ndarray]
    """Their `score`, which may be costly."""

    def where(self, wanted: np.ndarray) -> "Asked":
        return Asked(self.who[wanted], self.what[wanted], self.when[wanted], lambda: self.scores()[wanted])


class Model(Options, ABC):
    """A subclass's fields are its settings."""

    needs_explicit: ClassVar[bool] = True
    """Such a model is given no views either."""
    predicts_ratings: ClassVar[bool] = True
    has_factors: ClassVar[bool] = False
    """Reasons, diversity and lists for visitors rest on them."""
    most_ratings: ClassVar[int | None] = None
    carries: ClassVar[tuple[str, ...]] = ()
    """Those of `fit`'s shared arrays from which it can go on the next night."""
    extra: ClassVar[str | None] = None
    """The optional extra that it needs."""

    @property
    def reads_links(self) -> bool:
        """If so, it is also given users who have nothing but friends."""
        return False

    def for_trial(self) -> "Model":
        """What the gate trains on a sample in its place."""
        return self

    @property
    def user_width(self) -> int:
        """About how many numbers a user's vector has."""
        return getattr(self, "rank", 0)

    def text_spaces(self, usual: list[str]) -> list[str]:
        """The spaces that `fit` and `prepare` want, where `usual` are those that the run computes anyway."""
        return []

    @abstractmethod
    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        """Train in rounds. Returns a vector, perhaps empty, for each of the shard's users, and what all share."""

    def prepare(self, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
        """What the next three need beyond `trained`, with `basis` if the model can score more than the rated items.

        `trained` has the result of `fit`, and what `training.fit_shard` adds.
        """
        return {}

    @abstractmethod
    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        """For pairs of a user's row and an item's catalogue position: the higher, the better."""

    def item_factors(self, prepared: Arrays) -> np.ndarray:
        """For the whole catalogue, from a model that `has_factors`."""
        return prepared["vectors"]

    def as_ratings(self, prepared: Arrays, users: Users, asked: Asked) -> np.ndarray:
        return asked.scores()

    @abstractmethod
    def best_items(self, load: Callable[[], Arrays], users: Users, k: int, block_size: int) -> Ranking:
        """Each user's best unseen candidates by `score`. `load` returns the prepared arrays."""


class Social(Model, ABC):
    use_links: bool = True
    """Learn from the `links` input, if there is one."""

    @property
    def reads_links(self) -> bool:
        return self.use_links


def basis_of(trained: Arrays, size: int, with_text: np.ndarray | None = None) -> np.ndarray:
    basis = np.full(size, NOTHING, np.int8)
    basis[with_text if with_text is not None else []] = CONTENT
    basis[trained["rated"]] = MODEL
    return basis


def spaces_for(model: Model, usual: list[str], spaces: Mapping[str, Space]) -> dict[str, Space]:
    """Those that the model wants. Asking for NAME also brings every NAME.PART."""
    wanted = model.text_spaces(usual)
    return {name: space for name, space in spaces.items() if name.partition(".")[0] in wanted}


def no_vectors(feedback: Feedback) -> np.ndarray:
    return np.zeros((len(feedback.offsets) - 1, 0), np.float32)
