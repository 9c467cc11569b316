"""Work and memory on simulated ratings with one very keen user, one film that all have rated, or many sparse users."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from plotrec.ingest.choosing import InputOptions
from plotrec.ingest.inputs import read_inputs
from plotrec.ingest.ratings import LONGEST_HISTORY
from plotrec.models import model as interface
from plotrec.models import training
from plotrec.models.blend import rehearsal
from plotrec.models.blend.model import Blend
from plotrec.models.blend.timeline import lots, user_keys
from plotrec.models.co_ratings import ItemKnn
from plotrec.models.controls import Popularity
from plotrec.models.implicit_als import ImplicitAls
from plotrec.spark.workspace import Workspace
from support import profiles_of, serve


def sparse(users, items=200, each=3):
    """Everyone has rated item 0."""
    rng = np.random.default_rng(0)
    rated = np.column_stack([np.zeros(users, int), rng.integers(1, items, (users, each - 1))])
    ratings = pd.DataFrame({"user": np.repeat(np.arange(users), each), "item": rated.ravel()}).drop_duplicates()
    return ratings.assign(rating=rng.integers(1, 6, len(ratings)), timestamp=rng.integers(10**8, size=len(ratings)))


def with_keen_user(ratings, count):
    keen = {"user": ratings.user.max() + 1, "item": np.arange(count), "rating": 4, "timestamp": np.arange(count)}
    return pd.concat([ratings, pd.DataFrame(keen)])


def test_shards_stay_balanced_with_a_keen_user_and_a_film_that_all_have_rated(workspace, tmp_path):
    ratings = with_keen_user(sparse(20_000, each=12), 4 * LONGEST_HISTORY)
    ratings.rename(columns={"user": "user_id", "item": "item_id"}).to_parquet(tmp_path / "ratings.parquet")
    workspace = Workspace(workspace.spark, workspace.folder, shards=2)
    options = InputOptions(ratings={"path": str(tmp_path / "ratings.parquet")})
    inputs = read_inputs(workspace, options)
    assert (inputs.catalogue.user_count, inputs.catalogue.long_histories) == (20_001, 1)

    shared = training.fit(workspace, Popularity(), inputs.ratings, inputs.catalogue, {}).shared
    lengths = [np.diff(block["offsets"]) for block in inputs.ratings.blocks.collect(workspace)]
    loads = np.array([np.minimum(own, LONGEST_HISTORY).sum() for own in lengths])
    assert (len(loads), loads.sum()) == (2, shared["item_counts"].sum())
    assert loads.max() < 1.25 * loads.mean()
    newest = inputs.catalogue.ids.take(shared["rated"]).to_pylist()
    assert {*map(int, newest)} == {*range(200), *range(3 * LONGEST_HISTORY, 4 * LONGEST_HISTORY)}


@pytest.mark.parametrize("model", [Blend(sweeps=20), ImplicitAls(), ItemKnn()], ids=lambda own: type(own).__name__)
@pytest.mark.parametrize("timed", [True, False])
def test_a_list_leaves_out_even_the_ratings_that_the_model_did_not_read(model, timed, monkeypatch):
    for module in (interface, training):
        monkeypatch.setattr(module, "LONGEST_HISTORY", 20)
    ratings = with_keen_user(sparse(300, items=100, each=8), 90)
    served, users = serve(model, ratings if timed else ratings.drop(columns="timestamp"), 100)
    assert served.load()["item_counts"].sum() == len(ratings) - 70
    best = served.best_items(users, 15, 64)
    assert sorted(best.labels[-1]) == [*[-1] * 5, *range(90, 100)]
    scores = served.score(users, np.full(10, 300), best.labels[-1, :10].astype(int))
    np.testing.assert_allclose(scores, best.scores[-1, :10], atol=1e-4)


def test_a_sample_of_users_who_all_have_the_same_history_is_a_sample():
    chosen = lots(user_keys(profiles_of(sparse(10_000, each=1))), 0) < 0.05
    assert 400 < chosen.sum() < 600


def test_the_blend_rehearses_with_a_bounded_number_of_users_and_holds_few_copies_of_a_vector(monkeypatch):
    model, rehearsed, fit_parts = Blend(sweeps=20, taste={"iterations": 1}), [], rehearsal.fit_parts

    def watched(options, shard, feedback, *rest):
        rehearsed.append(len(feedback.profiles.lengths))
        return fit_parts(options, shard, feedback, *rest)

    def peak(users):
        tracemalloc.start()
        _, trained = serve(model, sparse(users), 200)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert trained.vectors.shape == (users, model.user_width)
        return most

    monkeypatch.setattr(rehearsal, "fit_parts", watched)
    monkeypatch.setattr(rehearsal, "MOST_RATINGS", 900)
    serve(model, sparse(300), 200)  # so that loading kernels is not counted
    assert (peak(30_000) - peak(15_000)) / 15_000 < 2.75 * 4 * model.user_width
    assert max(rehearsed) < 400
