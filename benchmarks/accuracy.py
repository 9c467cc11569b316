"""Score the default model beside its peers on MovieLens, and print the tables in docs/accuracy.md."""

import argparse
import json
import os
import runpy
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice, product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

import accuracy_peers as peers
from accuracy_direct import Direct, embedded
from accuracy_peers import LIKED, Rankers
from plotrec.models.feedback import Spaces
from plotrec.pipeline.job import run_job
from plotrec.pipeline.loading import load_settings
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import new_run_id
from plotrec.progress import Progress
from plotrec.spark.session import start_session

RATINGS = {"ml-100k": "u.data", "ml-1m": "ratings.dat"}
RMSE, NDCG, OURS, DIRECT = "RMSE", "NDCG@10", "plotrec", "in process"
RATERS = {"user mean": peers.user_mean, "Surprise SVD": peers.surprise_svd, "myFM": peers.my_fm}
RANKERS = {
    "popularity": Rankers.popularity,
    "recent popularity": Rankers.recent_popularity,
    "implicit ALS": Rankers.implicit_als,
    "EASE": Rankers.ease,
    "content profile": Rankers.content_profile,
}
PEERS = {
    ("warm", RMSE): ["user mean", "Surprise SVD", "myFM"],
    ("cold", RMSE): ["user mean"],
    ("warm", NDCG): ["popularity", "implicit ALS", "EASE"],
    ("cold", NDCG): ["content profile"],
    ("mixed", NDCG): ["popularity", "implicit ALS", "EASE"],
    ("time", NDCG): ["popularity", "recent popularity", "implicit ALS"],
}
# Runs in this process: the columns of the items file, if any, and whether the asked pairs have times.
VARIANTS = {
    DIRECT: ("all", True),
    "untimed": ("all", False),
    "plot only": ("plot", True),
    "plot only, untimed": ("plot", False),
    "no content": (None, True),
}


@cache
def yardstick(data: Path) -> SimpleNamespace:
    """Splits and scores that come with the data, and share no code with plotrec."""
    return SimpleNamespace(**runpy.run_path(str(data.parent / "yardstick.py")))


@cache
def session(scratch: Path) -> SparkSession:
    return start_session({}, None, scratch / "spark.log")


@cache
def ratings_of(data: Path, name: str) -> pd.DataFrame:
    return yardstick(data).read_ratings(data / name / RATINGS[name])


@cache
def films_of(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / name / "plots.csv.gz", dtype=str)


def default_settings(folder: str, inputs: dict[str, pd.DataFrame]) -> Settings:
    paths = {f"{name}.path": f"{folder}/{name}.csv" for name in inputs}
    for path, table in zip(paths.values(), inputs.values(), strict=True):
        table.to_csv(path, index=False)
    return load_settings(None, paths | {"out": f"{folder}/out"}, ())


@cache
def content_of(data: Path, name: str, content: str | None, scratch: Path) -> tuple[pd.Index, Spaces]:
    """No rating goes into a space: the ratings only add the ids of films that have no plot."""
    ratings, films = ratings_of(data, name).drop_duplicates("item_id"), films_of(data, name)
    if content is None:
        return pd.Index(ratings.item_id).sort_values(), {}
    items = films if content == "all" else films[["item_id", "plot"]].assign(title="")
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        return embedded(session(scratch), default_settings(folder, {"items": items, "ratings": ratings}))


@dataclass(frozen=True)
class Split:
    data: Path
    name: str
    protocol: str
    salt: str
    _trained: dict[str | None, Direct] = field(default_factory=dict)

    @cached_property
    def parts(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return yardstick(self.data).split(self.protocol, ratings_of(self.data, self.name), self.salt)

    @property
    def candidates(self) -> pd.Series | None:
        return self.parts[1].item_id.drop_duplicates() if self.protocol == "cold" else None

    def through_job(self, metric: str, scratch: Path) -> float:
        """The pairs reveal the test rows, so a run that is scored on its lists never has them."""
        (train, test), judge = self.parts, yardstick(self.data)
        inputs = {"items": films_of(self.data, self.name), "ratings": train}
        if metric == RMSE:
            inputs["pairs"] = test.drop(columns="rating")
        elif self.candidates is not None:
            inputs["candidates"] = self.candidates.to_frame()
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            run_job(session(scratch), default_settings(folder, inputs), new_run_id(), Progress())
            if metric == RMSE:
                return judge.rmse(test, judge.read_table(Path(folder, "out/predictions")))
            return judge.ndcg(train, test, judge.read_table(Path(folder, "out/recommendations")), LIKED)

    def in_process(self, metric: str, scratch: Path, content: str | None, is_timed: bool) -> float:
        (train, test), judge = self.parts, yardstick(self.data)
        if content not in self._trained:
            self._trained[content] = Direct(train, *content_of(self.data, self.name, content, scratch), self.candidates)
        if metric == RMSE:
            return judge.rmse(test, test.assign(prediction=self._trained[content].predictions(test, is_timed)))
        return judge.ndcg(train, test, self._trained[content].lists(), LIKED)

    def _grid(self, peer: str, train: pd.DataFrame, test: pd.DataFrame) -> Iterator[float]:
        rated = ratings_of(self.data, self.name)[["item_id"]].drop_duplicates()
        rankers = Rankers(train, films_of(self.data, self.name).merge(rated, how="outer"))  # some have no plot
        for scores in RANKERS[peer](rankers):
            yield yardstick(self.data).ndcg(train, test, rankers.lists(scores, self.candidates), LIKED)

    def theirs(self, peer: str) -> float:
        """A ranker gets its best setting on the test part, except by time, where it is tuned on the training part."""
        train, test = self.parts
        if peer in RATERS:
            return yardstick(self.data).rmse(test, test.assign(prediction=RATERS[peer](train, test)))
        if self.protocol != "time":
            return max(self._grid(peer, train, test))
        best = np.argmax(list(self._grid(peer, *yardstick(self.data).split("time", train))))
        return next(islice(self._grid(peer, train, test), best, None))


def wanted(data: Path, salts: list[str], sides: list[str]) -> Iterator[tuple[Split, str, str]]:
    """Each figure to measure. The time split has no salt, and the variants run for the default salt only."""
    for salt, name, protocol in product(salts, RATINGS, ("warm", "cold", "mixed", "time")):
        if (protocol in ("mixed", "time") and name != "ml-1m") or (protocol == "time" and salt):
            continue
        split = Split(data, name, protocol, salt)
        for metric in (metric for metric in (RMSE, NDCG) if (protocol, metric) in PEERS):
            variants = [
                variant
                for variant, (content, is_timed) in VARIANTS.items()
                if (is_timed or metric == RMSE) and (content or (protocol, metric) != ("cold", NDCG))
            ]
            models = {
                "job": [OURS],
                "direct": variants if not salt and protocol in ("warm", "cold") else [DIRECT],
                "peers": PEERS[protocol, metric],
            }
            yield from ((split, metric, model) for side in sides for model in models[side])


def tables(figures: pd.DataFrame) -> Iterator[str]:
    figures = figures.assign(row=figures.data + " " + figures.protocol + ", " + figures.metric).sort_values(
        ["metric", "protocol", "data", "salt"], ascending=[False, False, True, True]
    )
    yield "| Split | plotrec | Peers | Margin over the best peer, by salt |\n|---|--:|---|---|"
    for row, own in figures.groupby("row", sort=False):
        direct = own[own.model == DIRECT].assign(model=OURS)  # stands in where the job has not run
        own = pd.concat([own[~own.model.isin(list(VARIANTS))], direct]).drop_duplicates(["salt", "model"])
        by_salt = own.pivot(index="salt", columns="model", values="value").dropna()
        if OURS in by_salt and len(by_salt.columns) > 1 and len(by_salt):
            ours, theirs = by_salt[OURS], by_salt.drop(columns=OURS)
            margins = theirs.min(axis=1) - ours if row.endswith(RMSE) else ours - theirs.max(axis=1)
            listed = "; ".join(f"{peer} {value:.4f}" for peer, value in theirs.iloc[0].items())
            yield f"| {row} | {ours.iloc[0]:.4f} | {listed} | {', '.join(f'{margin:+.4f}' for margin in margins)} |"
    columns = [OURS, *VARIANTS]
    yield f"\n| Split | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}"
    for row, own in figures[figures.salt == ""].groupby("row", sort=False):
        values = {model: f"{value:.4f}" for model, value in zip(own.model, own.value, strict=True)}
        if values.keys() & VARIANTS:
            yield f"| {row} | {' | '.join(values.get(column, '') for column in columns)} |"


def main() -> None:
    sides = ["job", "direct", "peers"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="gains a JSON line for each figure; those in it are not run again")
    parser.add_argument("--salts", nargs="*", default=["", "a", "b", "c"], help="each gives another split")
    parser.add_argument("--only", nargs="+", choices=sides, default=sides)
    parser.add_argument("--without", nargs="+", choices=[*RATERS, *RANKERS], default=[], help="peers to leave out")
    parser.add_argument("--data", type=Path, default=os.environ.get("PLOTREC_DATA", "."))
    arguments = parser.parse_args()
    if not (arguments.data / "ml-1m").exists():
        parser.error("--data or PLOTREC_DATA must name the folder that docs/benchmarks.md describes")

    def measured() -> list[dict]:
        return [json.loads(line) for line in arguments.results.read_text().splitlines()]

    with tempfile.TemporaryDirectory() as scratch, arguments.results.open("a") as results:
        for split, metric, model in wanted(arguments.data.resolve(), arguments.salts, arguments.only):
            key = {"data": split.name, "protocol": split.protocol, "salt": split.salt, "metric": metric, "model": model}
            if model in arguments.without or any(key.items() <= figure.items() for figure in measured()):
                continue
            if model in VARIANTS:
                value = split.in_process(metric, Path(scratch), *VARIANTS[model])
            else:
                value = split.through_job(metric, Path(scratch)) if model == OURS else split.theirs(model)
            print(json.dumps(key | {"value": value}), file=results, flush=True)
    if figures := measured():
        print(*tables(pd.DataFrame(figures)), sep="\n")


if __name__ == "__main__":
    main()
