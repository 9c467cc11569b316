from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from plotrec.ingest.choosing import InputOptions
from plotrec.ingest.inputs import read_inputs
from plotrec.models.explicit_als import ExplicitAls
from plotrec.models.implicit_als import ImplicitAls
from plotrec.models.model import CONTENT, MODEL, NOTHING
from plotrec.models.svd import Svd
from plotrec.models.training import fit
from plotrec.vectors.space import ItemVectors
from support import DEMO


def all_scores(workspace, model, path):
    inputs = read_inputs(workspace, InputOptions(ratings={"path": str(path)}))
    trained = fit(workspace, model, inputs.ratings, inputs.catalogue, {})
    users = trained.user_rows().toArrow().sort_by("user_id")
    return np.array(users["vector"].to_pylist()) @ trained.shared["item_vectors"].T


@pytest.mark.parametrize("model", [ExplicitAls(), ImplicitAls()], ids=["explicit", "implicit"])
def test_eight_shards_give_the_model_of_one(workspace, model):
    one, eight = (all_scores(replace(workspace, shards=shards), model, DEMO["ratings"]) for shards in (1, 8))
    assert one.std() > 0.1
    np.testing.assert_allclose(eight, one, atol=5e-3)


@pytest.mark.parametrize(("model", "shift"), [(ExplicitAls(), 75), (Svd(), 0)], ids=["als", "svd"])
def test_the_rating_scale_does_not_matter(workspace, tmp_path, model, shift):
    pd.read_csv(DEMO["ratings"]).eval(f"rating = 25 * rating - {shift}").to_csv(tmp_path / "wide.csv", index=False)
    stars, wide = (all_scores(workspace, model, path) for path in (DEMO["ratings"], tmp_path / "wide.csv"))
    np.testing.assert_allclose((wide + shift) / 25, stars, atol=5e-3)


@pytest.mark.parametrize("signal", [1, 0])
def test_text_stands_in_for_ratings_only_as_far_as_it_predicts_them(signal):
    rng = np.random.default_rng(0)
    text = rng.normal(size=(500, 20))
    text /= np.linalg.norm(text, axis=1, keepdims=True)
    truth = 2 + signal * text @ rng.normal(size=(20, 3))
    factors = truth[:400] + rng.normal(0, 0.2, (400, 3))
    trained = {"rated": np.arange(400), "item_vectors": factors, "item_counts": np.full(400, 30)}
    items = ImplicitAls().cover(trained, {"text": ItemVectors("cosine", np.arange(5, 500), text[5:])}, 501)
    assert items["basis"].tolist() == [MODEL] * 400 + [CONTENT] * 100 + [NOTHING]
    assert np.abs(items["vectors"][400:500] - truth[400:]).mean() < (0.06 if signal else 0.02)
