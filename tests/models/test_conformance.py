"""What every model in the registry must do. A new one is tested here as soon as it is registered."""

import numpy as np
import pandas as pd
import pytest

from plotrec.extras import is_installed
from plotrec.models.registry import ModelOptions
from plotrec.store.tables import SOURCES
from plotrec.vectors.space import ItemVectors
from support import DEMO, content, evaluate, predicted, publish, serve

MODELS = dict(ModelOptions())
ABLE = [name for name, model in MODELS.items() if is_installed(model.extra)]
SIZE, UNRATED, BLANK = 42, 40, 41
# RMSE and NDCG@10 on a fifth of each user's ML-100K ratings. A model with no line must beat predicting item means.
BANDS = {
    "blend": ((0.84, 0.885), (0.40, 0.50)),
    "implicit_als": (None, (0.36, 0.44)),
    "explicit_als": ((0.88, 0.925), None),
    "svd": ((0.91, 0.95), None),
    "space_knn": ((0.91, 0.95), None),
    "item_knn": ((0.91, 0.95), None),
    "user_knn": ((0.93, 0.965), None),
    "slope_one": ((0.92, 0.96), None),
    "teccs": ((0.97, 1.04), None),
    "teics": ((0.88, 0.925), None),
    "pmf": ((0.90, 0.96), None),
    "sorec": ((0.90, 0.96), None),
    "soreg": ((0.90, 0.96), None),
    **dict.fromkeys(("bpr", "sbpr", "tbpr"), (None, (0.35, 0.44))),
    **dict.fromkeys(("gmf", "mlp", "livr"), (None, (0.28, 0.42))),
    "user_mean": ((1.02, 1.06), None),
    "popularity": ((1.0, 1.05), (0.17, 0.24)),
    "random": ((1.45, 1.58), (0.005, 0.025)),
}
# Shards draw their own examples, which changes these models as another seed would.
NOISE = dict.fromkeys(("bpr", "sbpr", "tbpr"), 0.015) | dict.fromkeys(("gmf", "mlp", "livr", "random"), 0.035)
ON_TFIDF = ['vectors.spaces=["tfidf"]', *(f"models.{name}.space=tfidf" for name in ("space_knn", "teccs", "teics"))]
every_model = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.skipif(name not in ABLE, reason="needs an extra")) for name in MODELS]
)


@pytest.fixture(scope="module")
def world():
    rng = np.random.default_rng(0)
    is_rated = rng.random((60, 40)) < 0.3
    is_rated[0], is_rated[1] = True, np.arange(40) == 5  # one user has rated everything, and another one film
    user, item = np.nonzero(is_rated)
    ratings = pd.DataFrame({"user": user, "item": item, "rating": rng.integers(1, 11, len(user)) / 10})
    vectors = rng.normal(size=(UNRATED, 8)).astype(np.float32)
    items, topics = np.arange(1, UNRATED + 1), rng.dirichlet(np.ones(8), UNRATED).astype(np.float32)
    return (
        ratings,
        SIZE,
        {"word2vec": ItemVectors("cosine", items, vectors), "film_lda": ItemVectors("kl", items, topics)},
    )


def all_pairs():
    return np.repeat(np.arange(-1, 60), SIZE + 1), np.tile(np.arange(-1, SIZE), 61)


@every_model
def test_every_pair_gets_a_rating_on_the_scale_and_unknowns_say_so(name, world):
    served, users = serve(MODELS[name], *world)
    predictions = predicted(served, users, *all_pairs())
    assert ((predictions >= 0.1) & (predictions <= 1)).all()
    who, what = np.array([2, 2, -1, -1]), np.array([3, -1, 3, -1])
    assert [SOURCES[source] for source in served.sources(who, what)] == ["model", "user_mean", *["popularity"] * 2]
    assert predicted(served, users, who, what)[-1] == pytest.approx(world[0].rating.mean())
    assert len(predicted(served, users, who[:0], what[:0])) == 0


@every_model
def test_a_pair_does_not_depend_on_what_else_is_asked(name, world):
    served, users = serve(MODELS[name], *world)
    who, what = all_pairs()
    np.testing.assert_array_equal(
        predicted(served, users, who[::17], what[::17]), predicted(served, users, who, what)[::17]
    )


@every_model
def test_lists_are_the_best_unseen_items_that_the_model_can_score(name, world):
    served, users = serve(MODELS[name], *world)
    scores = served.score(users, *all_pairs()).reshape(61, -1)[1:, 1:]
    scores[world[0].user, world[0]["item"]] = -np.inf
    for own, labels, listed in zip(scores, *served.best_items(users, 10, 7), strict=True):
        best = -np.sort(-own[own > -np.inf])[:10]
        assert len(set(labels[: len(best)])) == len(best) == (labels >= 0).sum()
        np.testing.assert_allclose([own[labels[: len(best)]], listed[: len(best)]], [best, best], atol=1e-4)
    assert np.isinf(scores[:, BLANK]).all() or name in ("random", "user_mean")
    assert np.isfinite(scores[:, UNRATED]).all() or not MODELS[name].text_spaces(["word2vec"])


@every_model
def test_a_stored_model_answers_as_it_did(name, world):
    fresh, stored = (predicted(*serve(MODELS[name], *world, stored=stored), *all_pairs()) for stored in (False, True))
    np.testing.assert_array_equal(stored, fresh)


@every_model
def test_one_rating_is_enough_even_with_idle_shards(name):
    served, users = serve(MODELS[name], pd.DataFrame({"user": [0], "item": [1], "rating": [4.0]}), 2, shards=3)
    assert predicted(served, users, [0, 0, -1], [0, 1, 1]).tolist() == [4, 4, 4]


@every_model
def test_it_can_be_the_nightly_model(name, spark, tmp_path):
    publish(spark, tmp_path, f"model={name}", *ON_TFIDF, "top_k=5", f"gate.accept={name == 'random'}".lower(), **DEMO)
    lists, predictions = content(tmp_path, "recommendations"), content(tmp_path, "predictions")
    assert len(lists) == len(predictions) == 400 * 5
    assert lists.merge(pd.read_csv(DEMO["ratings"], dtype=str), on=["user_id", "item_id"]).empty
    assert predictions.prediction.between(1, 5).all()


@pytest.fixture(scope="module")
def on_real_data(spark, data, tmp_path_factory):
    inputs = {"ratings": data / "ml-100k/u.data", "items": data / "ml-100k/plots.csv.gz"}
    chosen = [f"evaluate.models={ABLE}", 'evaluate.metrics=["rmse", "ndcg@10"]', "evaluate.split.kind=per_user"]
    chosen += ON_TFIDF
    out = tmp_path_factory.mktemp("bands")
    return [evaluate(spark, out, *chosen, f"cluster.shards={shards}", **inputs)[0] for shards in (1, 8)]


@every_model
def test_accuracy_on_real_data_at_1_and_8_shards(name, on_real_data):
    for metric, band in zip(("rmse", "ndcg@10"), BANDS.get(name, ((0.8, 1.0), None)), strict=True):
        if band:
            one, eight = (results[name][metric].value for results in on_real_data)
            assert band[0] < one < band[1]
            assert eight == pytest.approx(one, abs=NOISE.get(name, 0.006))
