"""What links are worth to the default model, and SoRec, BPR and SBPR beside Cornac's."""

import tempfile
from itertools import product
from pathlib import Path

import pandas as pd
from cornac.models import BPR, SBPR, SoRec

from accuracy import yardstick
from harness import no_higher, no_lower, verdict
from material import Material
from page import Table
from plotrec.pipeline.job import run_job
from plotrec.pipeline.loading import load_settings
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import new_run_id
from plotrec.progress import Progress
from social_peers import Cornac

_FILES = {
    "FilmTrust": ("filmtrust/ratings.txt", "filmtrust/trust.txt", {"sep": " ", "header": None}),
    "Last.fm": ("lastfm-2k/user_artists.dat", "lastfm-2k/user_friends.dat", {"sep": "\t"}),
}


def _real(material: Material, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    ratings, links, form = _FILES[name]
    links = pd.read_csv(material.data / links, dtype=str, usecols=[0, 1], **form)
    return yardstick(material.data).read_ratings(material.data / ratings), links.set_axis(
        ["user_id", "friend_id"], axis=1
    )


def settings_for(folder: Path, inputs: dict[str, pd.DataFrame | None], *assignments: str) -> Settings:
    paths = {f"{name}.path": str(folder / f"{name}.parquet") for name, rows in inputs.items() if rows is not None}
    for key, path in paths.items():
        inputs[key.removesuffix(".path")].to_parquet(path, index=False, row_group_size=1_000_000)
    return load_settings(None, paths | {"out": str(folder / "out")}, assignments)


def _job(material: Material, inputs: dict[str, pd.DataFrame | None], *assignments: str) -> Path:
    folder = Path(tempfile.mkdtemp(dir=material.scratch))
    run_job(material.workspace.spark, settings_for(folder, inputs, *assignments), new_run_id(), Progress())
    return folder / "out"


def _figure(material: Material, name: str, with_links: bool, *assignments: str) -> float:
    """RMSE on FilmTrust and NDCG@10 on Last.fm, through the whole job."""
    (ratings, links), judge = _real(material, name), yardstick(material.data)
    train, test = judge.split("warm", ratings)
    inputs = {"ratings": train, "links": links if with_links else None}
    if name == "FilmTrust":
        out = _job(material, inputs | {"pairs": test.drop(columns="rating")}, *assignments)
        return judge.rmse(test, judge.read_table(out / "predictions"))
    out = _job(material, inputs, "ratings.kind=implicit", *assignments)
    return judge.ndcg(train, test, judge.read_table(out / "recommendations"))


def friends(material: Material) -> None:
    table, judge = (
        Table(material.page, "friends", ["Figure", "With links", "Without", "Target"]),
        yardstick(material.data),
    )
    for name, metric, target, sign in (("FilmTrust", "RMSE", 0.770, -1), ("Last.fm", "NDCG@10", 0.265, 1)):
        values = [_figure(material, name, with_links) for with_links in (True, False)]
        met = verdict(f"{target:.3f}", sign * (values[0] - target) >= 0)
        table.put(name, [f"{name}, {metric}", *(f"{value:.4f}" for value in values), met])
    plays, links = _real(material, "Last.fm")
    is_stripped = judge.in_test_fifth(plays.user_id, "")
    out, test = (
        _job(material, {"ratings": plays[~is_stripped], "links": links}, "ratings.kind=implicit"),
        plays[is_stripped],
    )
    own = judge.read_table(out / "recommendations")
    popular = test[["user_id"]].drop_duplicates().merge(judge.read_table(out / "popular"), "cross")
    served = pd.concat([own, popular[~popular.user_id.isin(own.user_id)]])
    values = [judge.ndcg(test, test, lists) for lists in (served, popular)]
    cells = [f"{value:.4f}" for value in values]
    table.put("stripped", ["Last.fm, NDCG@10 of users with no plays", *cells, verdict("higher", values[0] > values[1])])


def _best_of_cornac(material: Material, name: str, models: list) -> float:
    (ratings, links), judge = _real(material, name), yardstick(material.data)
    train, test = judge.split("warm", ratings)
    peer = Cornac(train, links)
    trained = (model.fit(peer.data) for model in models)
    if name == "FilmTrust":
        return min(judge.rmse(test, test.assign(prediction=peer.predictions(own, test))) for own in trained)
    return max(judge.ndcg(train, test, peer.lists(own, test.user_id)) for own in trained)


def beside_cornac(material: Material) -> None:
    table = Table(material.page, "cornac", ["Model", "Data", "Ours, and the best of Cornac's"])
    grid = [SoRec(k=10, lambda_c=c, lambda_reg=ridge, seed=0) for c, ridge in product((0.1, 1, 10), (0.001, 0.01, 0.1))]
    ours, theirs = _figure(material, "FilmTrust", True, "model=sorec"), _best_of_cornac(material, "FilmTrust", grid)
    table.put("sorec", ["`sorec`", "FilmTrust", no_higher("RMSE", ours, theirs, 0)])
    points = list(product((0.01, 0.05), (0.002, 0.01, 0.03)))
    grids = {
        "bpr": [BPR(k=31, learning_rate=rate, lambda_reg=ridge, seed=0) for rate, ridge in points],
        "sbpr": [SBPR(k=31, learning_rate=rate, lambda_u=r, lambda_v=r, lambda_b=r, seed=0) for rate, r in points],
    }
    for name, grid in grids.items():
        ours, theirs = _figure(material, "Last.fm", True, f"model={name}"), _best_of_cornac(material, "Last.fm", grid)
        table.put(name, [f"`{name}`", "Last.fm", no_lower("NDCG@10", ours, theirs, 0)])
