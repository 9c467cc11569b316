"""Score the default model beside its peers on MovieLens, and print the tables in docs/accuracy.md."""

import argparse
import json
import os
import runpy
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice, product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from pyspark.sql import SparkSession

import accuracy_peers as peers
from accuracy_peers import KEYS, LIKED, Rankers
from plotrec.pipeline.job import run_job
from plotrec.pipeline.settings import load_settings
from plotrec.pipeline.summary import new_run_id
from plotrec.progress import Progress
from plotrec.spark.session import start_session

RATINGS = {"ml-100k": "u.data", "ml-1m": "ratings.dat"}
RMSE, NDCG, OURS = "RMSE", "NDCG@10", "plotrec"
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
# What plotrec is given less of: the columns of the items file, if any, and whether the asked pairs have times.
VARIANTS = {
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


@dataclass(frozen=True)
class Split:
    data: Path
    name: str
    protocol: str
    salt: str

    @cached_property
    def parts(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        ratings = yardstick(self.data).read_ratings(self.data / self.name / RATINGS[self.name])
        return yardstick(self.data).split(self.protocol, ratings, self.salt)

    @cached_property
    def films(self) -> pd.DataFrame:
        return pd.read_csv(self.data / self.name / "plots.csv.gz", dtype=str)

    def ours(self, metric: str, scratch: Path, content: str | None = "all", is_timed: bool = True) -> float:
        """Through the nightly job. The pairs reveal the test rows, so a run that is scored on lists never has them."""
        (train, test), inputs = self.parts, {}
        if content:
            inputs["items"] = self.films if content == "all" else self.films[["item_id", "plot"]].assign(title="")
        if metric == RMSE:
            inputs["pairs"] = test[[*KEYS, "timestamp"] if is_timed else KEYS]
        elif self.protocol == "cold":
            inputs["candidates"] = test[["item_id"]].drop_duplicates()
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            flags = {"out": f"{folder}/out"}
            for name, table in (inputs | {"ratings": train}).items():
                table.to_csv(flags.setdefault(f"{name}.path", f"{folder}/{name}.csv"), index=False)
            run_job(session(scratch), load_settings(None, flags, ()), new_run_id(), Progress())
            judge, out = yardstick(self.data), Path(flags["out"])
            if metric == RMSE:
                return judge.rmse(test, judge.read_table(out / "predictions"))
            return judge.ndcg(train, test, judge.read_table(out / "recommendations"), LIKED)

    def _grid(self, peer: str, train: pd.DataFrame, test: pd.DataFrame) -> Iterator[float]:
        films = self.films.merge(pd.concat(self.parts)[["item_id"]].drop_duplicates(), how="outer")  # some have no plot
        rankers, candidates = Rankers(train, films), test.item_id if self.protocol == "cold" else None
        for scores in RANKERS[peer](rankers):
            yield yardstick(self.data).ndcg(train, test, rankers.lists(scores, candidates), LIKED)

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
                if not salt and protocol in ("warm", "cold") and (is_timed or metric == RMSE)
                and not (protocol == "warm" and content == "plot" and not is_timed)
                and not (protocol == "cold" and content is None and metric == NDCG)  # nothing could be listed
            ]  # fmt: skip
            models = {OURS: [OURS], "peers": PEERS[protocol, metric], "variants": variants}
            yield from ((split, metric, model) for side in sides for model in models[side])


def tables(figures: pd.DataFrame) -> Iterator[str]:
    figures = figures.assign(row=figures.data + " " + figures.protocol + ", " + figures.metric).sort_values(
        ["metric", "protocol", "data", "salt"], ascending=[False, False, True, True]
    )
    yield "| Split | plotrec | Peers | Margin over the best peer, by salt |\n|---|--:|---|---|"
    for row, own in figures[~figures.model.isin(list(VARIANTS))].groupby("row", sort=False):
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
    sides = [OURS, "peers", "variants"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="gains a JSON line for each figure; those in it are not run again")
    parser.add_argument("--salts", nargs="*", default=["", "a", "b", "c"], help="each gives another split")
    parser.add_argument("--only", nargs="+", choices=sides, default=sides)
    parser.add_argument("--data", type=Path, default=os.environ.get("PLOTREC_DATA", "."))
    arguments = parser.parse_args()
    if not (arguments.data / "ml-1m").exists():
        parser.error("--data or PLOTREC_DATA must name the folder that docs/benchmarks.md describes")

    def measured() -> list[dict]:
        return [json.loads(line) for line in arguments.results.read_text().splitlines()]

    with tempfile.TemporaryDirectory() as scratch, arguments.results.open("a") as results:
        for split, metric, model in wanted(arguments.data.resolve(), arguments.salts, arguments.only):
            key = {"data": split.name, "protocol": split.protocol, "salt": split.salt, "metric": metric, "model": model}
            if not any(key.items() <= figure.items() for figure in measured()):
                is_ours = model == OURS or model in VARIANTS
                value = split.ours(metric, Path(scratch), *VARIANTS.get(model, ())) if is_ours else split.theirs(model)
                print(json.dumps(key | {"value": value}), file=results, flush=True)
    if figures := measured():
        print(*tables(pd.DataFrame(figures)), sep="\n")


if __name__ == "__main__":
    main()
