"""Training the default model, beside myFM on ML-1M and beside the plain ALS pair on 25M ratings."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from accuracy_peers import my_fm
from harness import Comparison, timed
from material import Material
from plotrec.ingest.inputs import open_inputs, read_inputs
from plotrec.models.model import spaces_for
from plotrec.models.training import fit
from plotrec.pipeline.settings import load_settings
from plotrec.pipeline.summary import Summary
from plotrec.pipeline.texts import embedded_spaces
from simulated import simulate_ratings

RATINGS, USERS, ITEMS = 25_000_000, 160_000, 60_000
_TEN_YEARS = 315_360_000


def _seconds(material: Material, ratings: pd.DataFrame, items: Path | None, models: list[str]) -> list[float]:
    """The `train` stage's work for each model, once the ratings are read and the plots are vectors."""
    workspace, path = material.workspace, material.scratch / "timed_ratings.parquet"
    ratings.to_parquet(path, index=False, row_group_size=1_000_000)
    settings = load_settings(None, {"out": "unused", "ratings.path": str(path), "items.path": items and str(items)})
    inputs = read_inputs(workspace, open_inputs(workspace.spark, settings))
    spaces = embedded_spaces(workspace, settings, inputs, settings.text_spaces, Summary("benchmark"))
    content = {name: workspace.ship(space.as_arrays()) for name, space in spaces}

    def train(name: str) -> None:
        model = settings.named(name)
        fit(workspace, model, inputs.ratings, inputs.catalogue, spaces_for(model, settings.usual_spaces, content))

    return [timed(lambda name=name: train(name)).seconds for name in models]


def blend(material: Material) -> Iterator[Comparison]:
    names = ["user_id", "item_id", "rating", "timestamp"]
    ratings = pd.read_csv(material.data / "ml-1m/ratings.dat", sep="::", names=names, engine="python")
    ratings = ratings.sample(frac=material.fraction, random_state=0)
    (ours,) = _seconds(material, ratings, material.data / "ml-1m/plots.csv.gz", ["blend"])
    peer = timed(lambda: my_fm(ratings, ratings[:1]))
    yield Comparison("`blend`, ML-1M with plots", ours, "myFM", peer.seconds, "see [accuracy](accuracy.md)")


def blend_large(material: Material) -> Iterator[Comparison]:
    ratings = simulate_ratings(int(RATINGS * material.fraction), int(USERS * material.fraction), ITEMS)
    ratings["timestamp"] = 10**9 + np.random.default_rng(0).integers(_TEN_YEARS, size=len(ratings))
    ours, *pair = _seconds(material, ratings, None, ["blend", "implicit_als", "explicit_als"])
    yield Comparison("`blend`, 25M simulated ratings", ours, "our ALS pair", sum(pair), "")
