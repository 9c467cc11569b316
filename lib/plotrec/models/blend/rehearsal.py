"""Learning the blend's weights: train the parts without some ratings, and see which signals foretell those."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from plotrec.arrays import Arrays, look_up, owners
from plotrec.evaluation.rows import places_within
from plotrec.models.blend.friends import add_friends
from plotrec.models.blend.parts import PartOptions, fit_parts
from plotrec.models.blend.shortlist import pools, shortlist
from plotrec.models.blend.signals import RANKING, RATING, TIME_SIGNALS, Signals, index
from plotrec.models.blend.timeline import chart, lots, row_lots, user_keys
from plotrec.models.blend.weights import fit_choices, fit_ridge
from plotrec.models.feedback import Feedback, survey
from plotrec.models.model import NOTHING, Users
from plotrec.spark.rounds import Shard

MOST_RATINGS, _MOST_USERS = 3_000_000, 2500
_HELD_SHARE, _LATEST_SHARE, _NEW_SHARE = 0.1, 0.08, 0.15
_NEW_AUDIENCE = 2
_EFFORT = 0.3
_BLOCK = 16_384
_CHOICE_RIDGE, _RATING_RIDGE = 5, 30
_RATINGS_AN_ITEM = 20
_TOP, _CLEAR_BY = 10, 2  # standard errors

Learning = Generator[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class _Cast:
    """The role of each row in a rehearsal."""

    shown: np.ndarray
    lacking: np.ndarray
    """Held back from within the histories."""
    coming: np.ndarray
    """Held back as the latest."""


def _sample(feedback: Feedback, seed: int) -> Feedback:
    """The users who take part, so that a rehearsal costs no more however many there are."""
    return feedback.select(lots(user_keys(feedback.profiles), seed, 1) < MOST_RATINGS / feedback.item_counts.sum())


def _cast(shard: Shard, feedback: Feedback, seed: int) -> Generator[np.ndarray, np.ndarray, _Cast]:
    profiles, timeline = feedback.profiles, (yield from chart(shard, feedback, seed))
    chance, is_timed = row_lots(profiles, seed + 1), timeline.now is not None
    coming = (timeline.ages < _LATEST_SHARE) & is_timed

    # Some items play new releases: two in three with no ratings yet, and the rest with only the latest few.
    is_new = (lots(feedback.rated, seed, 2) < _NEW_SHARE * bool(feedback.setting.content))[feedback.items]
    out_for = lots(feedback.rated, seed, 3) * 3
    out_for = np.where(out_for < 1, 0.1 * 0.03**out_for, 0)[feedback.items]
    unreleased = is_new & ((timeline.ages - _LATEST_SHARE if is_timed else 1 - chance) >= out_for)

    # A new item has its whole audience before it, while many have already passed over an old one.
    lacking = ~coming & (chance < np.where(unreleased, _NEW_AUDIENCE * _HELD_SHARE, _HELD_SHARE))
    return _Cast(~(coming | lacking | unreleased), lacking, coming)


def _ranking_weights(
    prepared: Arrays, users: Users, judged: tuple[np.ndarray, ...], length: int, start: np.ndarray, seed: int
) -> Generator[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """With each sampled user's gain from their top ten. `judged` has the user's row, the item and the worth of each
    held-back rating."""
    (raters, items, worths), histories = (part[judged[2] > 0] for part in judged), users.whole or users.profiles
    able = (np.bincount(raters, minlength=len(users.vectors)) > 0) & (histories.lengths > 0)
    (count,) = yield np.array([able.sum()])
    able &= lots(user_keys(histories), seed, 4) < _MOST_USERS / max(count, 1)
    chosen = users.select(able)
    who, what = shortlist(lambda: prepared, chosen, length, 1, _BLOCK)
    hits = look_up(raters, items, worths.astype(float), np.flatnonzero(able)[who], what)
    signals = Signals(prepared, chosen).for_ranking(who, what)
    weights = yield from fit_choices(signals, who, hits, start, _CHOICE_RIDGE)
    places = places_within(who, -weights @ signals)
    return weights, np.bincount(who, hits * (places < _TOP) / np.log2(places + 2), len(chosen.vectors))


def _is_clear(gains: np.ndarray) -> Generator[np.ndarray, np.ndarray, bool]:
    total, squares = yield np.array([gains.sum(), gains @ gains], float)
    return total > _CLEAR_BY * squares**0.5


def _rating_weights(prepared: Arrays, users: Users, feedback: Feedback, held: np.ndarray, seed: int) -> Learning:
    """For pairs that come without a time, and for those that have one."""
    profiles, raters = feedback.profiles, owners(feedback.offsets)
    held = held & ~np.isnan(profiles.values) & (prepared["basis"][profiles.items] != NOTHING)
    held &= (users.profiles.lengths > 0)[raters]
    counts = (yield np.bincount(feedback.items[held], minlength=len(feedback.rated))).copy()
    is_asked = np.bincount(raters[held], minlength=len(users.vectors)) > 0
    users, who, what = users.select(is_asked), (np.cumsum(is_asked) - 1)[raters[held]], profiles.items[held]
    when = np.full(len(who), np.nan) if profiles.times is None else profiles.times[held].astype(float)
    signals, values = Signals(prepared, users).for_rating(who, what, when), feedback.standardised()[held]

    # All ratings of a new item share its guess's error, so a hundred of them are not a hundred lessons. The discount
    # is the same for every item: the much rated are also the better liked, and would otherwise be guessed too low.
    is_new, new_counts = prepared["rated_row"][what] < 0, counts[prepared["rated_row"][feedback.rated] < 0]
    worths = np.where(is_new, np.minimum(new_counts, _RATINGS_AN_ITEM).sum() / max(new_counts.sum(), 1), 1)
    weights = np.tile(_first_rating_weights(), (2, 1))
    for row, used in enumerate((slice(len(RATING)), slice(None))):
        weights[row, used] = yield from fit_ridge(signals[used], values, worths, weights[row, used], _RATING_RIDGE)
    return weights


def _with_only_friends(users: Users, blank: np.ndarray) -> Users:
    """As if they had no history, except that what they have seen stays out of their lists."""
    vectors = users.vectors.copy()
    vectors[:, : len(blank)] = blank
    return Users(users.profiles.keeping(np.zeros(len(users.profiles.items), bool)), vectors, users.profiles)


def _first_rating_weights() -> np.ndarray:
    return np.array([*RATING.values(), *[0] * TIME_SIGNALS], float)


def first_weights() -> Arrays:
    """Before anything is learnt."""
    ranking, rating = np.array(list(RANKING.values())).T, np.tile(_first_rating_weights(), (2, 1))
    return {"ranking_weights": ranking, "rating_weights": rating}


def rehearse(
    options: PartOptions, length: int, shard: Shard, feedback: Feedback, seed: int
) -> Generator[np.ndarray, np.ndarray, Arrays]:
    """`ranking_weights` and `rating_weights`, for shortlists of this length."""
    ranking, rating = first_weights().values()
    feedback = _sample(feedback, seed)
    cast = yield from _cast(shard, feedback, seed)
    profiles, raters = feedback.profiles.keeping(cast.shown), owners(feedback.offsets)
    if (yield np.array([cast.shown.sum()]))[0] == 0:
        return {"ranking_weights": ranking, "rating_weights": rating}

    # Items that really have no ratings stay out: nothing says whether anyone would like them.
    is_rated = np.isin(np.arange(feedback.setting.size), feedback.rated)
    shown = yield from survey(shard, profiles, feedback.setting, feedback.links)
    vectors, trained = yield from fit_parts(options, shard, shown, is_rated, _EFFORT, seed)
    if shown.links:
        vectors = yield from add_friends(shard, shown, vectors[profiles.lengths > 0], trained)
    prepared, users = trained | index(trained) | pools(trained, is_rated), Users(profiles, vectors)

    is_opinion = feedback.setting.explicit & ~np.isnan(feedback.profiles.values)
    worths = np.where(is_opinion, np.clip((feedback.liking - 0.3) / 0.3, 0, 1), feedback.liking > 0)
    lacking, coming = (
        (raters[held], feedback.profiles.items[held], worths[held]) for held in (cast.lacking, cast.coming)
    )
    friendless = {name: own for name, own in prepared.items() if name != "blank_user"}
    heeding = prepared | {"ranking_weights": np.ones_like(ranking)}
    for row, judged in enumerate((lacking, coming)):
        start = ranking[row].copy()
        ranking[row], gains = yield from _ranking_weights(friendless, users, judged, length, start, seed)
        if shown.links:  # friends can foretell a choice and yet add nothing but noise to the top of a list
            weights, with_friends = yield from _ranking_weights(heeding, users, judged, length, start, seed)
            if (yield from _is_clear(with_friends - gains)):
                ranking[row] = weights
    if shown.links:
        blanks = _with_only_friends(users, trained["blank_user"])
        ranking[2], _ = yield from _ranking_weights(heeding, blanks, lacking, length, ranking[2], seed)
    if feedback.setting.explicit:
        rating = yield from _rating_weights(prepared, users, feedback, cast.lacking, seed)
    return {"ranking_weights": ranking, "rating_weights": rating}
