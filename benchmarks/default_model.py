"""Training the default model, beside myFM on ML-1M and beside the plain ALS pair on 25M ratings."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from accuracy_peers import my_fm
from full_size import RATED, RATINGS, USERS
from harness import Comparison, timed
from in_session import InSession
from material import Material
from simulated import simulate_ratings


def _seconds(material: Material, ratings: pd.DataFrame, items: Path | None, models: list[str]) -> list[float]:
    path = material.scratch / "timed_ratings.parquet"
    ratings.to_parquet(path, index=False, row_group_size=1_000_000)
    job = InSession.read(material.workspace, items, path)
    return [job.training_seconds(name) for name in models]


def blend(material: Material) -> Iterator[Comparison]:
    names = ["user_id", "item_id", "rating", "timestamp"]
    ratings = pd.read_csv(material.data / "ml-1m/ratings.dat", sep="::", names=names, engine="python")
    ratings = ratings.sample(frac=material.fraction, random_state=0)
    (ours,) = _seconds(material, ratings, material.data / "ml-1m/plots.csv.gz", ["blend"])
    peer = timed(lambda: my_fm(ratings, ratings[:1]))
    yield Comparison(
        "blend", "`blend`, ML-1M with plots", ours, "myFM", peer.seconds, None, "see [accuracy](accuracy.md)"
    )


def blend_large(material: Material) -> Iterator[Comparison]:
    ratings = simulate_ratings(int(RATINGS * material.fraction), int(USERS * material.fraction), RATED)
    ours, *pair = _seconds(material, ratings, None, ["blend", "implicit_als", "explicit_als"])
    yield Comparison("blend_large", "`blend`, 25M simulated ratings", ours, "our ALS pair", sum(pair), None, "")
