"""What the parts say about pairs of a user and an item. The blend's answers are weighted sums of these signals."""

from functools import cached_property

import numpy as np

from plotrec.arrays import Arrays, look_up, owners
from plotrec.ingest.dates import DAY
from plotrec.kernels.pairs import pair_dots, sum_links, sums_near_in_time
from plotrec.models.blend.friends import Friends
from plotrec.models.blend.parts import UserParts
from plotrec.models.feedback import Feedback, Scale, Setting
from plotrec.models.model import Users
from plotrec.models.serving import user_means

_FAINT, _FAINT_WALK = 0.02, 0.002
_SPANS = (0.5, 60, 1800, DAY, 30 * DAY)
_NEARBY_PRIOR_RATINGS = 3
_FAINT_LIKING, _RATINGS_WORTH_FRIENDS = 0.05, 10

# Each signal with its weights before anything is learnt: for what a history lacks, for what comes next, and for a user
# who has only friends.
RANKING = {
    "taste": (1.1, 0.7, 0.0),
    "history": (0.35, 0.1, 0.0),
    "sitting": (0.8, 0.0, 0.0),
    "walk": (0.2, 0.0, 0.0),
    "era": (0.2, -0.3, 0.0),
    "liked": (0.5, 0.8, 0.5),
    "popularity": (-0.1, -0.4, 0.3),
    "recent_popularity": (0.0, 0.8, 0.3),
    "youth": (1.0, 0.2, 0.2),
    "content": (0.15, 0.1, 0.0),
    "new_taste": (2.2, 1.0, 0.0),
    "new_liked": (0.4, 0.7, 0.5),
    "new": (0.8, -0.8, -4.0),
    "half_new": (0.0, 0.0, 0.0),
    "friends_taste": (0.0, 0.0, 0.3),
    "friends_liking": (0.0, 0.0, 0.4),
}
OF_FRIENDS = slice(-2, None)
RATING: dict[str, float] = {"model": 1, "content": 0, "user_mean": 0, "constant": 0}
RATING |= {"new_model": 0, "new_content": 0.6, "new_user_mean": 0.4, "new_constant": 0.1, "new_appeal": 0, "friends": 0}
TIME_SIGNALS = 2 * 2 * len(_SPANS)


def index(trained: Arrays) -> Arrays:
    """What `Signals` needs beyond the parts: each item's row in their arrays, or -1."""
    rows = {f"{name}_row": np.full(len(trained["basis"]), -1, np.int32) for name in ("rated", "known", "head")}
    for name, row in rows.items():
        items = trained[name.removesuffix("_row")]
        row[items] = np.arange(len(items))
    taste = trained["item_vectors"].astype(np.float64)
    return rows | {"taste_gram": taste.T @ taste}


def _compressed(scores: np.ndarray, faint: float = _FAINT) -> np.ndarray:
    """For scores that are shares of the length of all of a user's: like a logarithm, but calm around zero."""
    return np.arcsinh(scores / np.float32(faint))


def _log_chance_of_liking(ratings: np.ndarray) -> np.ndarray:
    return -np.log1p(np.exp(np.float32(-2.5) * np.clip(ratings, -10, 10)))


class Signals:
    """For some users. `who` are their rows, best sorted, and `what` are catalogue positions of known items."""

    def __init__(self, prepared: Arrays, users: Users) -> None:
        self._prepared, self._users, self.parts = prepared, users, UserParts.of(users.vectors, prepared)

    @cached_property
    def _friends(self) -> Friends | None:
        return Friends.of(self._users.vectors, self._prepared)

    @cached_property
    def _taste_lengths(self) -> np.ndarray:
        return self._lengths(self.parts.taste)

    def _lengths(self, taste: np.ndarray) -> np.ndarray:
        """Of each row's scores for all items."""
        taste = taste.astype(np.float64)
        return (np.sqrt(np.abs((taste @ self._prepared["taste_gram"] * taste).sum(axis=1))) + 1e-12).astype(np.float32)

    @cached_property
    def _liking(self) -> np.ndarray:
        (explicit, half_life, usual_view), profiles = self._prepared["reading"], self._users.profiles
        setting, scale, unused = Setting(0, bool(explicit), {}, half_life), Scale(*self._prepared["scale"]), np.zeros(0)
        return Feedback(profiles, setting, unused, unused, unused, scale, usual_view).liking.astype(np.float32)

    def _from_ratings(self, users: np.ndarray, name: str, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        return pair_dots(users, self._prepared[name], who, self._prepared["rated_row"][what])

    def _linked(self, name: str, worths: np.ndarray, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        if name not in self._prepared:
            return np.zeros(len(who), np.float32)
        links, row_of, profiles = self._prepared[name], self._prepared["head_row"], self._users.profiles
        histories = profiles.offsets, row_of[profiles.items], worths
        return sum_links(*histories, links.indptr, links.indices, links.data, who, row_of[what])

    def _friends_ranking(self, who: np.ndarray, what: np.ndarray) -> list[np.ndarray]:
        if not (friends := self._friends):
            return [np.zeros(len(who), np.float32)] * 2
        taste = self._from_ratings(friends.taste, "item_vectors", who, what) / self._lengths(friends.taste)[who]
        liking = look_up(*friends.liked_pairs(), who, what)
        return [friends.trust[who] * _compressed(taste), _compressed(liking, _FAINT_LIKING)]

    def _friends_rating(self, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        if not self._friends:
            return np.zeros(len(who))
        need = 1 / (1 + self._users.profiles.lengths[who] / _RATINGS_WORTH_FRIENDS)
        return need * self._from_ratings(self._friends.factors, "item_factors", who, what)

    def for_ranking(self, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        """A row for each of RANKING."""
        prepared, parts, known = self._prepared, self.parts, self._prepared["known_row"][what]
        new, lengths = prepared["newness"][known], self._taste_lengths[who]
        content = _compressed(pair_dots(parts.taste, prepared["guessed_taste"], who, known) / lengths)
        lift = self._from_ratings(parts.eras, "era_lift", who, what)
        of_ratings = [
            _compressed(self._from_ratings(parts.taste, "item_vectors", who, what) / lengths),
            _compressed(self._linked("history", self._liking, who, what)),
            _compressed(self._linked("sitting", np.ones_like(self._liking), who, what)),
            _compressed(self._linked("walk", self._liking, who, what), _FAINT_WALK),
            np.log(np.where(lift > 0, lift, 1)),
            _log_chance_of_liking(self._from_ratings(parts.factors, "item_factors", who, what)),
            prepared["popularity"][known],
            prepared["recent_popularity"][known],
            prepared["youth"][known],
            content,
        ]
        liked = _log_chance_of_liking(pair_dots(parts.mean_factors, prepared["guessed_factors"], who, known))
        of_content = [content, liked, np.ones_like(new), 1 - new]
        signals = np.array([*of_ratings, *of_content, *self._friends_ranking(who, what)], np.float32)
        signals[: len(of_ratings)] *= 1 - new
        signals[len(of_ratings) : len(of_ratings) + len(of_content)] *= new
        return signals

    def for_rating(self, who: np.ndarray, what: np.ndarray, when: np.ndarray) -> np.ndarray:
        """A row for each of RATING, then the TIME_SIGNALS (0 where `when` is NaN). Ratings are standardised."""
        prepared, known = self._prepared, self._prepared["known_row"][what]
        means = Scale(*prepared["scale"]).standardised(user_means(prepared, self._users))
        model = self._from_ratings(self.parts.factors, "item_factors", who, what)
        content = pair_dots(self.parts.mean_factors, prepared["guessed_factors"], who, known)
        appeal = _compressed(
            pair_dots(self.parts.taste, prepared["guessed_taste"], who, known) / self._taste_lengths[who]
        )
        new, plain = 1 / (1 + prepared["counts"][known]), np.array([model, content, means[who], np.ones(len(who))])
        nearby = np.zeros((TIME_SIGNALS // 2, len(who)))
        if (timed := ~np.isnan(when)).any() and self._users.profiles.times is not None:
            nearby[:, timed] = self._nearby(who[timed], when[timed], means)
        friends = self._friends_rating(who, what)
        return np.vstack([(1 - new) * plain, new * plain, new * appeal, friends, (1 - new) * nearby, new * nearby])

    def _nearby(self, who: np.ndarray, when: np.ndarray, means: np.ndarray) -> list[np.ndarray]:
        """Over spans from a second to a month: the user's mood around then, and how good the films of then were."""
        ratings = self._users.profiles.without_views()
        assert ratings.times is not None
        order, raters = ratings.order_by(ratings.times), owners(ratings.offsets)
        fitted = self._from_ratings(self.parts.factors, "item_factors", raters, ratings.items[order])
        moods = Scale(*self._prepared["scale"]).standardised(ratings.values[order]) - fitted
        series, times = np.column_stack([np.ones(len(order)), moods, fitted - means[raters]]), ratings.times[order]
        sums = [sums_near_in_time(ratings.offsets, times.astype(float), series, span, who, when) for span in _SPANS]
        return [near[:, column] / (near[:, 0] + _NEARBY_PRIOR_RATINGS) for near in sums for column in (1, 2)]
