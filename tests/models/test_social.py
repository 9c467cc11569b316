"""Every hand-derived update beside its objective, on a graph that is spread over shards."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from plotrec.kernels import pairwise
from plotrec.kernels.random import stream
from plotrec.kernels.simd import aligned_zeros
from plotrec.models.blend.model import Blend
from plotrec.models.feedback import Setting, survey
from plotrec.models.graph import connect
from plotrec.models.sampling import Sampler
from plotrec.models.social.bpr import Sbpr
from plotrec.models.social.pmf import Pmf
from plotrec.models.social.sorec import SoRec
from plotrec.models.social.soreg import SoReg
from plotrec.models.social.tbpr import Tbpr, scale_and_slope, tie_strengths
from support import links_of, on_shards, profiles_of, serve

USERS, ITEMS = 30, 60
_rng = np.random.default_rng(0)
IS_RATED = _rng.random((USERS, ITEMS)) < 0.15
IS_RATED[-1], IS_RATED[np.arange(ITEMS) % (USERS - 1), np.arange(ITEMS)] = False, True  # the last has only friends
VALUES = _rng.integers(1, 6, IS_RATED.shape) * IS_RATED
FOLLOWS = (_rng.random((USERS, USERS)) < 0.15) & ~np.eye(USERS, dtype=bool)
FOLLOWS[0], FOLLOWS[-1, :2] = False, True
RATINGS = pd.DataFrame(np.argwhere(IS_RATED), columns=["user", "item"]).assign(rating=VALUES[IS_RATED])
LINKS = pd.DataFrame(np.argwhere(FOLLOWS), columns=["user", "friend"])


def on_graph(work, shards=3):
    def trainer(shard):
        own = np.arange(USERS) * shards // USERS == shard.number
        profiles, links = profiles_of(RATINGS, USERS).select(own), links_of(LINKS, USERS).select(own)
        feedback = yield from survey(shard, profiles, Setting(ITEMS, True, {}), links)
        return (yield from work(shard, feedback, (yield from connect(shard, links, own.sum()))))

    return on_shards(shards, trainer)


def slopes(objective, point, step=1e-5):
    found = np.zeros(point.shape)
    for at in np.ndindex(point.shape):
        change = np.zeros(point.shape)
        change[at] = step
        found[at] = (objective(point + change) - objective(point - change)) / (2 * step)
    return found


def factors(model, shards=3):
    served, users = serve(model, RATINGS, ITEMS, shards=shards, links=LINKS)
    return users.vectors[:, :-1].astype(float), served.load()["item_vectors"][:, :-1].astype(float)


def similarities(kind):
    values = VALUES - (kind == "pearson") * (VALUES.sum(axis=1) / np.maximum(IS_RATED.sum(axis=1), 1))[:, None]
    values = values * IS_RATED
    squares = values**2 @ IS_RATED.T
    with np.errstate(invalid="ignore"):
        cosines = values @ values.T / np.sqrt(squares * squares.T)
    return FOLLOWS * np.nan_to_num((cosines + 1) / 2 if kind == "pearson" else cosines, nan=0.5)


SETTLED = {"rank": 3, "iterations": 150, "regularisation": 2}


@pytest.mark.parametrize(("form", "similarity"), [("individual", "pearson"), ("average", "cosine"), (None, "cosine")])
def test_pmf_and_soreg_end_where_their_objectives_are_flat(form, similarity):
    model = SoReg(form=form, similarity=similarity, social=3, **SETTLED) if form else Pmf(**SETTLED)
    (users, items), weights, given = factors(model), similarities(similarity), RATINGS.rating
    goals, items = (VALUES - given.mean()) / given.std(ddof=0), items / given.std(ddof=0)

    def objective(both):
        p, q = both[:USERS], both[USERS:]
        means = weights @ p / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
        social = {
            "individual": (weights * np.square(p[:, None] - p).sum(axis=2)).sum(),
            "average": np.square(p - means)[weights.any(axis=1)].sum(),
        }
        return np.square(goals - p @ q.T)[IS_RATED].sum() + 2 * np.square(both).sum() + 3 * social.get(form, 0)

    assert np.abs(users[-1]).max() > 0.01 or not form
    assert np.abs(slopes(objective, np.vstack([users, items]))).max() < 0.03 < np.abs(users).max()


def test_sorec_ends_where_its_objective_is_flat():
    (users, items), goals = factors(SoRec(social=3, **SETTLED | {"iterations": 400})), (VALUES - 1) / 4
    inward, outward = FOLLOWS.sum(axis=0), FOLLOWS.sum(axis=1, keepdims=True)
    trust, ridge = np.sqrt(inward / np.maximum(inward + outward, 1)), 2 * 0.0771

    def of_links(p, z):
        return 3 * np.square(trust - expit(p @ z.reshape(USERS, -1).T))[FOLLOWS].sum() + ridge * np.square(z).sum()

    friends = minimize(lambda z: of_links(users, z), np.zeros(users.size)).x

    def objective(both):
        fitted = expit(logit(goals[IS_RATED].mean()) + both[:USERS] @ both[USERS:].T)
        return (
            np.square(goals - fitted)[IS_RATED].sum() + ridge * np.square(both).sum() + of_links(both[:USERS], friends)
        )

    assert np.abs(slopes(objective, np.vstack([users, items]))).max() < 0.005 < np.abs(users[-1]).max()


def test_a_pairwise_step_follows_the_gradient():
    start, scale, rate, ridge = _rng.normal(size=(3, 20)).astype(np.float32), 0.4, 0.01, 0.3
    users, items = aligned_zeros(1, 20), aligned_zeros(2, 20)
    users[:, :20], items[:, :20], rates = start[:1], start[1:], np.full(users.shape[1], rate, np.float32)
    pairwise.ascend(np.array([[0, 0, 1, 0, 0]], np.int32), np.float32([scale]), users, items, rates, rates, ridge)
    expected = slopes(lambda v: log_expit(scale * v[0] @ (v[1] - v[2])) - ridge / 2 * np.square(v).sum(), start)
    np.testing.assert_allclose((np.vstack([users, items])[:, :20] - start) / rate, expected, atol=1e-4)


def lessons(model, bridged=False):
    def work(shard, feedback, graph):
        sampler = yield from Sampler.start(shard, feedback.profiles, graph, ITEMS)
        lesson, count = (yield from model.lesson(shard, sampler)), feedback.user_count
        pairs = (lesson if bridged else sampler).draw(np.arange(count), np.full(count, 600), stream(shard.number))
        pairs[:, pairwise.USER] += shard.number * count
        return lesson, pairs

    found = on_graph(work)
    return found[0][0], np.vstack([pairs for _, pairs in found])


STRENGTHS = (shared := FOLLOWS @ FOLLOWS.T.astype(float)) / np.maximum(
    FOLLOWS.sum(axis=1) + FOLLOWS.sum(axis=1, keepdims=True) - shared, 1
)


@pytest.mark.parametrize("model", [Sbpr(form=1), Sbpr(form=2), Tbpr(prefer="weak"), Tbpr(prefer="strong")])
def test_pairs_join_each_class_to_the_next_that_has_items(model):
    (lesson, pairs), support = lessons(model), FOLLOWS.astype(int) @ IS_RATED
    classes = np.where(support > 0, 1, 4)
    if isinstance(model, Tbpr):
        weak, strong = ((FOLLOWS & ((lesson.threshold + 1e-6 < STRENGTHS) == own)) @ IS_RATED for own in (False, True))
        classes[weak ^ strong] = np.where((weak if model.prefer == "weak" else strong)[weak ^ strong], 2, 3)
    classes[IS_RATED] = 0
    for user in range(USERS):
        _, better, worse, _, friends = pairs[pairs[:, 0] == user].T
        present = np.unique(classes[user])
        firsts = present[:1].repeat(len(present) - 1) if getattr(model, "form", 2) == 1 else present[:-1]
        assert {*zip(classes[user, better], classes[user, worse], strict=True)} == {
            *zip(firsts, present[1:], strict=True)
        }
        assert {*better, *worse} == set(range(ITEMS))
        np.testing.assert_array_equal(friends, support[user, worse])


def test_tbpr_also_pairs_the_classes_on_either_side_of_its_scaled_step():
    chain, pairs = (lessons(Tbpr(), bridged)[1] for bridged in (False, True))
    kinds = np.full(IS_RATED.shape, -1)
    for column, kind in zip((pairwise.BETTER, pairwise.WORSE), np.divmod(chain[:, pairwise.CLASSES], 8), strict=True):
        kinds[chain[:, pairwise.USER], chain[:, column]] = kind
    user, better, worse, *_ = pairs[pairs[:, pairwise.CLASSES] == 0].T
    assert {*zip(kinds[user, better], kinds[user, worse], strict=True)} - {(0, 3)} == {(1, 3), (2, 4)}


@pytest.mark.parametrize("friends_are_alike", [True, False])
def test_the_default_model_heeds_friends_only_if_they_help(friends_are_alike):
    rng, count = np.random.default_rng(0), 3000
    users, followers = np.repeat(np.arange(count), 3), np.repeat(np.arange(count), 8)
    items = np.where(
        rng.random(len(users)) < 0.5,
        users % 20 * 10 + rng.integers(10, size=len(users)),
        rng.integers(200, size=len(users)),
    )
    ratings = pd.DataFrame({"user": users, "item": items, "rating": 1.0}).drop_duplicates()
    steps = (
        rng.integers(1, count // 20, len(followers)) * 20
        if friends_are_alike
        else rng.integers(1, count, len(followers))
    )
    links = pd.DataFrame({"user": followers, "friend": (followers + steps) % count}).drop_duplicates()
    model = Blend(shortlist=50)
    linked, alone = (serve(model, ratings, 200, explicit=False, links=own) for own in (links, None))
    with_links, without = (served.best_items(everyone, 5, 1024).labels for served, everyone in (linked, alone))
    if friends_are_alike:
        own = np.arange(count)[:, None] % 20
        assert np.mean(with_links // 10 == own) > np.mean(without // 10 == own) + 0.2
    else:
        np.testing.assert_array_equal(with_links, without)


def test_ties_are_jaccard_indices_and_the_threshold_follows_its_gradient():
    strengths = np.concatenate(on_graph(lambda shard, _, graph: tie_strengths(shard, graph)))
    np.testing.assert_allclose(strengths, STRENGTHS[FOLLOWS], atol=1e-6)

    lesson, pairs = lessons(Tbpr(threshold_rate=0.01))
    lesson.threshold, leads, own = 0.1, _rng.normal(1, 1, len(pairs)), lesson.strengths
    on_shards(1, lambda _: lesson.revise())
    lesson.observe(pairs, leads)
    on_shards(1, lambda _: lesson.revise())
    means, scaled = (own[own <= 0.1].mean(), own[own > 0.1].mean()), leads[pairs[:, pairwise.CLASSES] == 8 * 2 + 3]
    slope = slopes(
        lambda t: log_expit(scale_and_slope(t[0], *means)[0] * scaled).mean() - 0.05 * t[0] ** 2, np.array([0.1])
    )
    assert (lesson.threshold - 0.1) / 0.01 == pytest.approx(slope[0], rel=1e-3)


@pytest.mark.parametrize("model", [SoRec(), SoReg(), SoReg(form="average")])
def test_least_squares_models_are_the_same_on_any_number_of_shards(model):
    np.testing.assert_allclose(np.vstack(factors(model, 1)), np.vstack(factors(model, 7)), atol=2e-3)
