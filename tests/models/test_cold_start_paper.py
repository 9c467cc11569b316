"""TECCS, TEICS, ToU and UA against plain NumPy, on spaces that need no PyTorch."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from plotrec.errors import InputError
from plotrec.models.controls import UserMean
from plotrec.models.space_knn import SpaceKnn
from plotrec.models.sweep import Side
from plotrec.models.teccs import Teccs
from plotrec.models.teics import Teics
from plotrec.models.text_factors import principal_components
from plotrec.pipeline.loading import load_settings
from plotrec.store.tables import SOURCES
from plotrec.vectors.space import ItemVectors
from support import predicted, serve

USERS, RATED, SIZE = 25, 24, 30
_rng = np.random.default_rng(0)
IS_RATED = _rng.random((USERS, RATED)) < 0.5
VALUES = _rng.integers(1, 6, IS_RATED.shape).astype(float)
RATINGS = pd.DataFrame(np.argwhere(IS_RATED), columns=["user", "item"]).assign(rating=VALUES[IS_RATED])
MEAN = RATINGS.rating.mean()
VECTORS = (_rng.random((SIZE - 1, 9)) * (_rng.random((SIZE - 1, 9)) < 0.7)).astype(np.float32)  # item 0 has no text
WHO, WHAT = np.divmod(np.arange(USERS * SIZE), SIZE)
dense_and_sparse = pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])


def space_of(vectors):
    return ItemVectors("cosine", 1 + np.arange(vectors.shape[0]), vectors)


def scores_of(model, vectors=VECTORS, shards=1):
    served, users = serve(model, RATINGS, SIZE, {model.space: space_of(vectors)}, shards)
    scores = served.score(users, WHO, WHAT)
    np.testing.assert_allclose(predicted(served, users, WHO, WHAT), scores.clip(1, 5))
    return scores.reshape(USERS, SIZE)


def plain_components(count):
    rows = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    return np.linalg.svd(rows - rows.mean(axis=0))[0][:, :count] * np.sqrt(len(rows))


def ridge(features, targets, penalties, prior=0):
    penalties = np.broadcast_to(penalties, features.shape[1])
    return np.linalg.solve(features.T @ features + np.diag(penalties), features.T @ targets + penalties * prior)


def with_ones(features):
    return np.column_stack([np.ones(len(features)), features])


@dense_and_sparse
@pytest.mark.parametrize("shards", [1, 3])
def test_teccs_is_a_ridge_regression_for_each_user_on_principal_components(form, shards):
    features = with_ones(np.vstack([np.zeros(4), plain_components(4)]))
    users = [
        ridge(features[:RATED][has], own[has] - MEAN, [2, 7, 7, 7, 7])
        for has, own in zip(IS_RATED, VALUES, strict=True)
    ]
    scores = scores_of(Teccs(components=4, regularisation=7, bias_regularisation=2), form(VECTORS), shards)
    np.testing.assert_allclose(scores, MEAN + users @ features.T, atol=1e-3)


def test_components_stop_at_what_the_vectors_span():
    assert principal_components(space_of(VECTORS), 50).shape == (SIZE - 1, 9)
    assert principal_components(space_of(np.tile(VECTORS[0], (5, 1))), 50).shape == (5, 0)


@pytest.mark.parametrize("shards", [1, 3])
def test_teics_cycles_through_users_items_and_the_map_and_gives_an_unrated_item_its_theta(shards):
    deviation, features = RATINGS.rating.std(ddof=0), with_ones(plain_components(4))
    values, theta = (VALUES - MEAN) / deviation, np.zeros((SIZE, 3))
    start = Side.random(np.ones(RATED), 5, 0).vectors
    items = np.column_stack([2 * start[:, 1], start[:, 2:5]])  # the bias, then the factors
    eased = np.array([1 / 4, 1, 1, 1])

    def solved(others, is_rated, values, penalty, priors):
        rows = zip(is_rated, values - others[:, 0], priors, strict=True)
        return np.array([ridge(with_ones(others[has, 1:]), own[has], penalty * eased, at) for has, own, at in rows])

    for _ in range(3):
        users = solved(items, IS_RATED, values, 0.5, np.zeros(USERS))
        items = solved(users, IS_RATED.T, values.T, 2, np.pad(theta[:RATED], ((0, 0), (1, 0))))
        theta[1:] = features @ np.transpose([ridge(features[: RATED - 1], own, 3) for own in items[1:, 1:].T])
    users = solved(items, IS_RATED, values, 0.5, np.zeros(USERS))
    items = np.vstack([items, np.pad(theta[RATED:], ((0, 0), (1, 0)))])
    expected = MEAN + deviation * (users[:, :1] + items[:, 0] + users[:, 1:] @ items[:, 1:].T)

    model = Teics(
        rank=3, iterations=3, steps=8, components=4, regularisation=0.5, regularisation_per_rating=0,
        text_regularisation=2, map_regularisation=3,
    )  # fmt: skip
    np.testing.assert_allclose(scores_of(model, shards=shards), expected, atol=2e-3)


@dense_and_sparse
def test_tou_weighs_the_most_correlated_ratings_and_falls_back_on_the_users_mean(form):
    vectors = np.vstack([VECTORS[:-1], np.full((1, 9), 0.3, np.float32)])  # the last correlates with nothing
    correlations = np.pad(np.corrcoef(vectors[:-1]), 1)
    expected = np.zeros((USERS, SIZE))
    for user, item in zip(WHO, WHAT, strict=True):
        own, similarities = VALUES[user, IS_RATED[user]], correlations[item, :RATED][IS_RATED[user]]
        nearest = [at for at in np.argsort(-similarities)[:3] if similarities[at] > 0]
        expected[user, item] = np.average(own[nearest], weights=similarities[nearest]) if nearest else own.mean()
    model = SpaceKnn(similarity="pearson", baseline="user_mean", neighbours=3)
    np.testing.assert_allclose(scores_of(model, form(vectors)), expected, atol=1e-4)


def test_ua_is_the_users_plain_mean_for_rated_and_unrated_items():
    guesses = predicted(*serve(UserMean(), RATINGS, SIZE, shards=2), WHO, WHAT)
    np.testing.assert_allclose(guesses, RATINGS.groupby("user").rating.mean()[WHO], rtol=1e-6)


@pytest.mark.parametrize("kind", [Teccs, Teics])
def test_unrated_items_get_the_users_mean_if_text_is_off_or_no_rated_item_has_any(kind):
    only_unrated = ItemVectors("cosine", np.arange(RATED, SIZE), VECTORS[: SIZE - RATED])
    cases = (kind(), space_of(VECTORS)), (kind(from_text=False), space_of(VECTORS)), (kind(), only_unrated)
    served = [serve(model, RATINGS, SIZE, {"word2vec": space})[0] for model, space in cases]
    sources = [SOURCES[own.sources(np.array([0]), np.array([RATED]))[0]] for own in served]
    assert sources == ["content", "user_mean", "user_mean"]


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("models.teccs.training_sweeps=2", "training_sweeps.*needs the space cnn, not word2vec"),
        ("models.teics.space=als", "no space 'als'; choose from .*cnn"),
        ("vectors.cnn.windows=[]", "vectors.cnn.windows"),
    ],
)
def test_bad_settings_are_named(assignment, message):
    with pytest.raises(InputError, match=message):
        load_settings(None, {"out": "o", "items.path": "i.csv"}, [assignment])


def test_without_pytorch_other_spaces_load_and_the_cnn_names_its_extra():
    script = """import sys; sys.modules["torch"] = None
from plotrec.pipeline.loading import load_settings
for space in ("lsi", "cnn"):
    flags = {"out": "o", "items.path": "i.csv", "ratings.path": "r.csv", "model": "teics", "models.teics.space": space}
    print(load_settings(None, flags).models.teics.space)"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stdout == "lsi\n"
    assert "cnn needs an extra: pip install 'plotrec[torch]'" in result.stderr
