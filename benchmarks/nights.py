"""Incremental nights beside full rebuilds of the same input: their time, and how much accuracy they give up."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq

import job_runs
from accuracy import LIKED, films_of, ratings_of, yardstick
from harness import verdict
from material import Material
from page import Table
from plotrec.pipeline.job import run_job
from plotrec.pipeline.loading import load_settings
from plotrec.pipeline.summary import Summary, new_run_id
from plotrec.progress import Progress
from plotrec.query.release import LiveRelease
from plotrec.store.manifest import Manifest
from processes import PLOTREC, SOURCES, measure

_NEW, _EDITED, _REMOVED, _NIGHTS = 0.01, 0.005, 0.002, 10
_MOST_TIME, _MOST_RMSE, _MOST_NDCG = 0.25, 0.003, 0.02


def _run(material: Material, out: Path, folder: Path, *assignments: str) -> Summary:
    paths = {f"{name}.path": str(folder / f"{name}.parquet") for name in ("items", "ratings")}
    settings = load_settings(None, paths | {"out": str(out)}, assignments)
    return run_job(material.workspace.spark, settings, new_run_id(), Progress())


def _scores(material: Material, out: Path, folder: Path, test: pd.DataFrame, liked: float) -> tuple[float, float]:
    """Of the live release's lists and models. The pairs are only predicted in a release that is held back."""
    test.drop(columns="rating").to_parquet(pairs := material.scratch / "pairs.parquet")
    summary = _run(material, out, folder, f"pairs.path={pairs}", "publish=false")
    assert summary.stages["train"].reused
    stages = Manifest.parse((out / f"_plotrec/releases/{summary.run_id}/manifest.json").read_bytes()).stages
    rows = pd.read_parquet(out / "_plotrec" / stages["predict"].folder / "tables/predictions").explode("entries")
    predictions = pd.DataFrame(list(rows.entries)).assign(user_id=rows.user_id.to_numpy())
    lists, judge = (
        LiveRelease(out).read("recommendations", "*", "WHERE rank <= 10").to_pandas(),
        yardstick(material.data),
    )
    return judge.rmse(test, predictions), judge.ndcg(lists, test, lists, liked)


def _put(material: Material, key: str, what: str, times: list[str], scores: list[tuple[float, float]]) -> None:
    (rmse, ndcg), (full_rmse, full_ndcg) = scores
    cells = [f"{rmse:.4f}, {full_rmse:.4f}", verdict(f"{_MOST_RMSE}", rmse - full_rmse <= _MOST_RMSE)]
    cells += [f"{ndcg:.4f}, {full_ndcg:.4f}", verdict(f"{_MOST_NDCG:.0%}", ndcg >= (1 - _MOST_NDCG) * full_ndcg)]
    header = ["Input", "Night", "Rebuild", "Share", "RMSE: night, rebuild", "Limit", "NDCG@10: night, rebuild", "Limit"]
    Table(material.page, "nights", header).put(key, [what, *times, *cells])


def _the_day_before(folder: Path) -> Path:
    """Without the newest ratings, and without some films that nobody has rated."""
    if not (earlier := folder / "day-before").exists():
        (partial := folder / "partial").mkdir(exist_ok=True)
        items, ratings = (pq.read_table(folder / f"{name}.parquet") for name in ("items", "ratings"))
        unrated = np.flatnonzero(~pc.is_in(items["item_id"], pc.unique(ratings["item_id"])).to_numpy())
        is_old = np.ones(len(items), bool)
        is_old[np.random.default_rng(0).permutation(unrated)[: round(_NEW * len(items))]] = False
        pq.write_table(items.filter(is_old), partial / "items.parquet", row_group_size=10_000)
        times = ratings["timestamp"].to_numpy()
        pq.write_table(
            ratings.filter(times <= np.quantile(times, 1 - _NEW)), partial / "ratings.parquet", row_group_size=500_000
        )
        partial.rename(earlier)
    return earlier


def night(material: Material) -> None:
    folder, size = material.job_input, f"{material.fraction:g}"
    rebuild = job_runs.with_defaults(replace(material, reuse=True))
    eve = measure(f"eve-{size}", [PLOTREC, "run", *job_runs.inputs(_the_day_before(folder))], SOURCES, reuse=True)
    run = measure(
        f"night-{size}", [PLOTREC, "run", *job_runs.inputs(folder)], SOURCES, material.reuse, watch=True, after=eve
    )
    stages = Table(material.page, "night_stages", ["Seconds", *(f"`{name}`" for name in rebuild.stages)])
    for name, own in (("Rebuild", rebuild), ("Night", run)):
        stages.put(name, [name, *(f"{own.stages[stage]['seconds']:.0f}" for stage in rebuild.stages)])
    test = pd.read_parquet(folder / "held_out.parquet").astype({"user_id": str, "item_id": str})
    share = run.seconds / rebuild.seconds
    times = [
        f"{run.seconds:.0f} s",
        f"{rebuild.seconds:.0f} s",
        verdict(f"{share:.2f}, limit {_MOST_TIME}", share <= _MOST_TIME),
    ]
    what = f"{run.counts['items']:,} plots and {run.counts['ratings'] / 1e6:g}M simulated ratings, one night"
    _put(material, "full", what, times, [_scores(material, own.out, folder, test, LIKED) for own in (run, rebuild)])


def ten_nights(material: Material) -> None:
    films, rng = films_of(material.data, "ml-1m").copy(), np.random.default_rng(0)
    train, test = yardstick(material.data).split("warm", ratings_of(material.data, "ml-1m"))
    train, folder = train.sort_values("timestamp"), material.scratch / "ten-nights"
    longer = pd.read_csv(material.data / "ml-1m/plots_wikipedia.csv.gz", dtype=str).set_index("item_id")["plot"]
    arrivals, gone = rng.random(len(films)), set()
    folder.mkdir()
    for left in range(_NIGHTS, -1, -1):
        edited = films.item_id.isin(longer.index) & (rng.random(len(films)) < _EDITED)
        films.loc[edited, "plot"] = longer[films.item_id[edited]].to_numpy()
        gone |= set(films.item_id[rng.random(len(films)) < _REMOVED])
        films[(arrivals >= left * _NEW) & ~films.item_id.isin(gone)].to_parquet(folder / "items.parquet")
        ratings = train[: round(len(train) * (1 - left * _NEW))]
        ratings[~ratings.item_id.isin(gone)].to_parquet(folder / "ratings.parquet")
        last = _run(material, folder / "nightly", folder)
        assert last.status == "published" and (last.rebuild is None) == (left < _NIGHTS), last
    _run(material, folder / "rebuilt", folder)
    test = test[~test.item_id.isin(gone)]
    scores = [_scores(material, folder / name, folder, test, LIKED) for name in ("nightly", "rebuilt")]
    _put(material, "ten", "ML-1M with its plots, the tenth night in a row", [""] * 3, scores)
    shutil.rmtree(folder)
