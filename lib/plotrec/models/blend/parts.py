"""Training the models that the blend is made of."""

from collections.abc import Generator
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from plotrec.arrays import Arrays, offsets_of, owners
from plotrec.kernels.matrices import leading_axes
from plotrec.models.bayesian import STRETCHES, last_draw, sample_factors
from plotrec.models.blend.timeline import ERAS, Timeline, chart
from plotrec.models.content import doubt, guess_together, is_described, regress, side_by_side
from plotrec.models.feedback import Feedback
from plotrec.models.implicit_als import GradedAls
from plotrec.models.item_ridge import fit_links
from plotrec.models.model import CONTENT, basis_of
from plotrec.models.population import features_of
from plotrec.models.sweep import Entries
from plotrec.options import Options
from plotrec.spark.rounds import Shard, share_out

_PATTERNS = 128
_RATINGS_SWEPT, _SWEEP_RANGE = 150_000_000, (50, 200)
_RECENT_SHARE, _ERA_FLOOR = 0.1, 0.05
_NEW_UNTIL_RATINGS, _NEW_UNTIL_AGE = 4, 0.05
_YOUNGEST, _YOUNG_UNTIL_AGE = 0.003, 0.2
_HALF_PRESENT = 0.15


class PartOptions(Options):
    taste: GradedAls = GradedAls()
    rating_rank: int = Field(30, ge=1, le=512)
    """The number of factors that predict ratings, besides the biases."""
    sweeps: int | None = Field(None, ge=20)
    """Of the sampler that predicts ratings. Unset: 200, and down to 50 for many ratings."""
    head: int = Field(4096, ge=1, le=16_384)
    """The item-to-item regressions cover this many of the most rated items. A task holds a few squares of it."""
    active_days: float = Field(7, gt=0)
    """A user who was active within about this many days is ranked for what comes next, and one who has been away for
    longer, for what their history lacks."""

    def sweeps_for(self, ratings: int) -> int:
        return self.sweeps or int(np.clip(_RATINGS_SWEPT // ratings, *_SWEEP_RANGE))


class UserParts(NamedTuple):
    """The columns of a user's vector, before any of `Friends`."""

    activity: np.ndarray
    """From 0 for a user who has been away, to 1 for one who is likely to be back soon."""
    eras: np.ndarray
    """The share of their ratings that fell in each."""
    taste: np.ndarray
    factors: np.ndarray
    mean_factors: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray, trained: Arrays) -> "UserParts":
        widths = [1, ERAS, *(trained[name].shape[1] for name in ("item_vectors", "item_factors"))]
        activity, eras, taste, factors = (part.copy() for part in np.split(vectors, np.cumsum(widths), axis=1)[:-1])
        return cls(activity[:, 0], eras, taste, factors, over_stretches(factors) / np.float32(STRETCHES))


def over_stretches(factors: np.ndarray) -> np.ndarray:
    return factors.reshape(len(factors), STRETCHES, factors.shape[1] // STRETCHES).sum(axis=1)


def _weighted_gram(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (vectors.T * weights.astype(np.float32)) @ vectors


def _who_rated_what(shard: Shard, feedback: Feedback, seed: int) -> Generator[np.ndarray, np.ndarray, list[np.ndarray]]:
    """For users and for items, a summary of their partners. It is blind to the values, which it is to predict."""
    lengths, counts = np.maximum(feedback.profiles.lengths, 1), feedback.item_counts
    scaled = (np.repeat(lengths**-0.25, feedback.profiles.lengths) * (counts**-0.25)[feedback.items]).astype(np.float32)
    by_user = Entries(feedback.offsets, feedback.items, np.zeros_like(scaled), scaled)
    by_item = by_user.transposed(len(counts))
    axes = yield from leading_axes(
        lambda basis: by_item.times(by_user.times(basis)), len(counts), _PATTERNS, 3, seed, shard.number == 0
    )
    patterns, weights = by_user.times(axes), (lengths**0.25).astype(np.float32)[:, None]
    sizes = np.sqrt((yield np.einsum("ij,ij->j", patterns, patterns, dtype=np.float64)))
    patterns *= weights
    items = (yield by_item.times(patterns)) * (counts**-0.25)[:, None]
    del patterns
    users = by_user.times(axes * (counts**0.25)[:, None])
    users /= weights
    return [users, items * ((sizes > 1e-3 * sizes.max()) / np.maximum(sizes, 1e-30))]


def _item_history(feedback: Feedback, timeline: Timeline) -> Generator[np.ndarray, np.ndarray, Arrays]:
    """For each rated item: its share of the users, overall, lately and by era, and how long ago its ratings came."""
    count, ages = len(feedback.rated), timeline.ages
    weights = np.exp(-ages / _RECENT_SHARE) / _RECENT_SHARE, ages, ages**8
    recent, age_sums, age_powers = (
        yield np.array([np.bincount(feedback.items, w, count) for w in weights], float)
    ).copy()
    (users,) = yield np.array([np.count_nonzero(feedback.profiles.lengths)])
    is_timed, counts = timeline.now is not None, feedback.item_counts
    eras, even = (yield timeline.by_era(feedback.items, count)), counts[:, None] / ERAS
    lift = (eras + 1 + _ERA_FLOOR * even) / (1 + (1 + _ERA_FLOOR) * even) if is_timed else np.ones(eras.shape)
    return {
        "era_lift": lift.astype(np.float32),
        "popularity": (counts + 1) / users,
        "recent_popularity": ((recent if is_timed else counts) + 1) / users,
        "mean_ages": age_sums / counts,
        "ages": (age_powers / counts) ** (1 / 8) * is_timed,  # near the oldest rating's, and a sum over shards
    }


def _rating_factors(
    shard: Shard, feedback: Feedback, timeline: Timeline, item_features: np.ndarray, rank: int, sweeps: int, seed: int
) -> Generator[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    lengths = feedback.profiles.lengths
    users, items = yield from _who_rated_what(shard, feedback, seed)
    ages = np.bincount(owners(feedback.offsets), timeline.ages, len(lengths)) / np.maximum(lengths, 1)
    features = features_of(users, np.log1p(lengths) / 4, ages / 4), features_of(items, item_features)
    del users, items
    offsets, columns, values = feedback.offsets, feedback.items, feedback.standardised()
    if not (is_rating := ~np.isnan(values)).all():
        offsets, columns, values = offsets_of(is_rating)[offsets], columns[is_rating], values[is_rating]
    earlier = feedback.setting.earlier
    resume = partial(feedback.resume, earlier=last_draw(earlier["item_factors"])) if earlier else None
    return (yield from sample_factors(shard, offsets, columns, values, features, rank, sweeps, seed, resume))


def fit_parts(
    options: PartOptions, shard: Shard, feedback: Feedback, wanted: np.ndarray, effort: float, seed: int
) -> Generator[np.ndarray, np.ndarray, tuple[np.ndarray, Arrays]]:
    """Users' vectors, and arrays for the items. Of the unrated ones, only the `wanted` get guesses from content."""
    content, rated, counts = feedback.setting.content, feedback.rated, feedback.item_counts
    described = is_described(content, feedback.setting.size)
    basis = basis_of({"rated": rated}, len(described), described & wanted & described[rated].any())
    known = np.union1d(rated, np.flatnonzero(basis == CONTENT))

    timeline = yield from chart(shard, feedback, seed)
    history = yield from _item_history(feedback, timeline)
    taste, trained = yield from options.taste.fit(shard.during(0, 0.2), feedback, seed)
    trained |= yield from fit_links(shard, feedback, timeline.order, options.head, timeline.now is not None)

    importance = (yield taste.T @ taste).copy()
    job = partial(regress, content, rated, trained["item_vectors"], counts, np.ones(len(rated)), importance)
    regressions = yield from share_out(shard, [job])
    shard.advanced(0.4)

    factors, item_factors = (np.zeros((len(own), 0), np.float32) for own in (taste, rated))
    if feedback.setting.explicit:
        told = (yield from guess_together(shard, regressions[0], content, rated)) - regressions[0]["mean"]
        features = np.column_stack([told / (4 * told.std() + 1e-6), np.log(counts) / 4, history["mean_ages"] / 4])
        sweeps = options.sweeps_for(counts.sum())
        factors, item_factors = yield from _rating_factors(
            shard.during(0.4, 0.9),
            feedback,
            timeline,
            features,
            options.rating_rank,
            max(20, int(effort * sweeps)),
            seed,
        )
        importance = (yield _weighted_gram(over_stretches(factors), feedback.profiles.lengths)).copy()
        job = partial(regress, content, rated, over_stretches(item_factors), counts, doubt(counts), importance)
        regressions += yield from share_out(shard, [job])
    guesses = yield from guess_together(shard, side_by_side(regressions), content, known)
    guessed_taste, guessed_factors = (part.copy() for part in np.split(guesses, [taste.shape[1]], axis=1))

    def over_known(values: np.ndarray, otherwise: float = 0) -> np.ndarray:
        whole = np.full((len(known), *values.shape[1:]), otherwise, np.float32)
        whole[np.searchsorted(known, rated)] = values
        return whole

    # An item stops being new as it gains ratings, or as time passes without them.
    newness = 1 / (1 + counts / _NEW_UNTIL_RATINGS + history["ages"] / _NEW_UNTIL_AGE) * described[rated]
    youth = np.maximum(np.log(_YOUNG_UNTIL_AGE / (history["ages"] + _YOUNGEST)), 0) * (timeline.now is not None)
    presence = timeline.presence(feedback.profiles, options.active_days)
    eras = timeline.by_era(owners(feedback.offsets), len(taste)) / np.maximum(feedback.profiles.lengths, 1)[:, None]
    activity = presence**2 / (presence**2 + _HALF_PRESENT**2)  # steep: half way, a list serves neither end well
    users = np.concatenate([activity[:, None], eras, taste, factors], axis=1, dtype=np.float32)
    return users, trained | {
        "basis": basis, "rated": rated, "known": known, "scale": np.array(feedback.scale),
        "reading": np.array([feedback.setting.explicit, feedback.setting.half_life, feedback.usual_view], float),
        "era_lift": history["era_lift"],
        "item_factors": item_factors, "guessed_taste": guessed_taste, "guessed_factors": guessed_factors,
        "newness": over_known(newness, 1), "youth": over_known(youth), "counts": over_known(counts),
        **{name: over_known(np.log(history[name])) for name in ("popularity", "recent_popularity")},
    }  # fmt: skip
