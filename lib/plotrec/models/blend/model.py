"""The blend as a model."""

from collections.abc import Callable, Generator

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays, slices
from plotrec.evaluation.rows import places_within
from plotrec.models.bayesian import STRETCHES
from plotrec.models.blend.friends import add_friends
from plotrec.models.blend.parts import PartOptions, fit_parts
from plotrec.models.blend.rehearsal import first_weights, rehearse
from plotrec.models.blend.shortlist import pools, shortlist, tastes_of
from plotrec.models.blend.signals import RANKING, Signals, index
from plotrec.models.blend.timeline import ERAS, lots, user_keys
from plotrec.models.feedback import Feedback, Scale, Spaces
from plotrec.models.model import CONTENT, Asked, Fitting, Model, Social, Users
from plotrec.search.dot import Barred
from plotrec.search.topk import Ranking, Selector
from plotrec.spark.rounds import Shard

_PAIRS_AT_ONCE = 200_000
_SAMPLED_USERS, _TOP, _BLOCK = 500, 10, 16_384
_TRIAL_HEAD, _RESUMED_EFFORT = 1024, 0.5
_HANDICAPS = np.arange(0, 12, 0.1)


class Blend(PartOptions, Social):
    needs_explicit = False
    has_factors = True
    carries = ("item_vectors", "item_factors", "learnt_weights", "rating_weights")

    shortlist: int = Field(200, ge=1)
    """A list is chosen from this many established items and half as many new ones, the nearest to the user's taste."""
    most_unrated: float = Field(0.25, ge=0, le=1)
    """Unrated items are marked down if they would take more than this share of all users' top ten."""
    learn_weights: bool = True
    """Learn the weights of the parts from held-out ratings. Fixed ones are quicker and less accurate."""

    def for_trial(self) -> Model:
        return self.model_copy(update={"learn_weights": False, "sweeps": 20, "head": min(self.head, _TRIAL_HEAD)})

    @property
    def user_width(self) -> int:
        return 1 + ERAS + self.taste.rank + STRETCHES * (self.rating_rank + 2)

    def text_spaces(self, usual: list[str]) -> list[str]:
        return list(dict.fromkeys([*usual, "tfidf"])) if usual else []

    def fit(self, shard: Shard, feedback: Feedback, seed: int) -> Fitting:
        weights, effort, everything = first_weights(), 1.0, np.ones(feedback.setting.size, bool)
        raters = feedback.select(feedback.profiles.lengths > 0) if feedback.links else feedback
        if earlier := feedback.setting.earlier:
            weights, effort = (
                {"ranking_weights": earlier["learnt_weights"], "rating_weights": earlier["rating_weights"]},
                _RESUMED_EFFORT,
            )
        elif self.learn_weights:
            weights = yield from rehearse(self, self.shortlist, shard.during(0, 0.3), raters, seed)
        vectors, trained = yield from fit_parts(self, shard.during(0.3, 1), raters, everything, effort, seed)
        if feedback.links:
            vectors = yield from add_friends(shard, feedback, vectors, trained)
        trained |= weights | {
            "learnt_weights": weights["ranking_weights"],
            "ranking_weights": weights["ranking_weights"].copy(),
        }
        if (trained["basis"] == CONTENT).any():
            handicap = yield from self._handicap(trained, Users(feedback.profiles, vectors), seed)
            trained["ranking_weights"][:, list(RANKING).index("new")] -= handicap
        return vectors, trained

    def _handicap(self, trained: Arrays, users: Users, seed: int) -> Generator[np.ndarray, np.ndarray, float]:
        """The least that keeps unrated items within their share. Among very many, some look good by chance alone."""
        (count,) = yield np.array([len(users.vectors)])
        users = users.select(lots(user_keys(users.profiles), seed, 5) < _SAMPLED_USERS / count)
        prepared = trained | self.prepare(trained, {}, np.ones(len(trained["basis"]), bool))
        who, what = shortlist(lambda: prepared, users, self.shortlist, _TOP, _BLOCK)
        what = what[np.lexsort([trained["basis"][what] == CONTENT, who])]
        scores, is_unrated = self.score(prepared, users, who, what), trained["basis"][what] == CONTENT

        # A user's nth unrated item is in their top ten if it beats the rated one that it would push out.
        places, rivals = places_within(2 * who + is_unrated, -scores), np.full((len(users.vectors), _TOP), np.inf)
        is_rival, is_contender = (places < _TOP) & ~is_unrated, (places < _TOP) & is_unrated
        rivals[who[is_rival], places[is_rival]] = scores[is_rival]
        leads = scores[is_contender] - rivals[who[is_contender], _TOP - 1 - places[is_contender]]
        *listed, sampled = yield np.array([*(leads > _HANDICAPS[:, None]).sum(axis=1), len(users.vectors)])
        return _HANDICAPS[min(np.sum(np.array(listed) > self.most_unrated * _TOP * sampled), len(_HANDICAPS) - 1)]

    def prepare(self, trained: Arrays, spaces: Spaces, is_candidate: np.ndarray) -> Arrays:
        return {"basis": trained["basis"]} | index(trained) | pools(trained, is_candidate)

    def item_factors(self, prepared: Arrays) -> np.ndarray:
        factors = np.zeros((len(prepared["basis"]), self.taste.rank), np.float32)
        factors[prepared["known"]] = tastes_of(prepared)
        return factors

    def score(self, prepared: Arrays, users: Users, who: np.ndarray, what: np.ndarray) -> np.ndarray:
        signals, scores, order = Signals(prepared, users), np.zeros(len(who)), np.argsort(who, kind="stable")
        weights, is_blank = prepared["ranking_weights"].astype(np.float32), users.profiles.lengths == 0
        for pairs in (order[part] for part in slices(len(who), _PAIRS_AT_ONCE)):
            activity, rows = signals.parts.activity[who[pairs]], signals.for_ranking(who[pairs], what[pairs])
            lacking, coming = (_weighted(own, rows) for own in weights[:2])
            scores[pairs] = lacking + activity * (coming - lacking)
            has_no_history = is_blank[who[pairs]]
            scores[pairs[has_no_history]] = _weighted(weights[2], rows[:, has_no_history])
        return scores

    def as_ratings(self, prepared: Arrays, users: Users, asked: Asked) -> np.ndarray:
        scale, ratings, order = (
            Scale(*prepared["scale"]),
            np.zeros(len(asked.who)),
            np.argsort(asked.who, kind="stable"),
        )
        for pairs in (order[part] for part in slices(len(order), _PAIRS_AT_ONCE)):
            who, when = asked.who[pairs], asked.when[pairs]
            signals = Signals(prepared, users.part(slice(who[0], who[-1] + 1)))
            rows = signals.for_rating(who - who[0], asked.what[pairs], when)
            untimed, timed = (_weighted(weights, rows) for weights in prepared["rating_weights"])
            ratings[pairs] = np.where(np.isnan(when), untimed, timed)
        return scale.mean + scale.deviation * ratings

    def best_items(self, load: Callable[[], Arrays], users: Users, k: int, block_size: int) -> Ranking:
        who, what = shortlist(load, users, max(self.shortlist, 2 * k), k, block_size)
        best = Selector(Barred(np.zeros(len(users.vectors) + 1), what[:0]), k, len(load()["known"]))
        best.offer_pairs(who, what, self.score(load(), users, who, what))
        return best.ranking()


def _weighted(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Unlike a matrix product, this rounds a pair the same way whatever other pairs come with it."""
    total = np.zeros(rows.shape[1], rows.dtype)
    for weight, row in zip(weights, rows, strict=True):
        total += weight * row
    return total
