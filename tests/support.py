"""Helpers that several test modules share."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.sparse
from deltalake import DeltaTable, QueryBuilder

from plotrec import arrays
from plotrec.arrays import offsets_of
from plotrec.ingest.choosing import InputOptions
from plotrec.ingest.inputs import read_inputs
from plotrec.models.feedback import Setting
from plotrec.models.graph import Links
from plotrec.models.model import Asked, Users, spaces_for
from plotrec.models.profiles import Profiles
from plotrec.models.serving import Served, prepare
from plotrec.models.training import fit_shard
from plotrec.pipeline import releasing
from plotrec.pipeline.evaluate import run_evaluation
from plotrec.pipeline.job import run_job
from plotrec.pipeline.loading import load_settings, read_settings
from plotrec.pipeline.summary import new_run_id
from plotrec.progress import Progress
from plotrec.spark.rounds import Shard, run_in_step

ROOT = Path(__file__).parents[1]
DEMO = {"items": files("plotrec") / "demo/films.csv", "ratings": files("plotrec") / "demo/ratings.csv"}


def publish(spark, out, *assignments, summary=None, **inputs):
    flags = {"out": str(out), "summary": summary} | {f"{name}.path": str(path) for name, path in inputs.items()}
    return run_job(spark, load_settings(None, flags, assignments), new_run_id(), Progress())


def roll_back(spark, out, run=None, with_removed=False):
    return releasing.roll_back(
        run, with_removed, spark, read_settings(None, {"out": str(out)}), new_run_id(), Progress()
    )


def promote(spark, out, run, *assignments):
    return releasing.promote(run, spark, read_settings(None, {"out": str(out)}, assignments), new_run_id(), Progress())


def ingest(workspace, **sources):
    options = {name: given if isinstance(given, dict) else {"path": str(given)} for name, given in sources.items()}
    return read_inputs(workspace, InputOptions(**options))


def evaluate(spark, out, *assignments, config=None, **inputs):
    """Results by label, each as {metric: estimate} over all test rows; and the evaluation itself."""
    flags = {"out": str(out)} | {f"{name}.path": str(path) for name, path in inputs.items()}
    evaluation = run_evaluation(spark, load_settings(config, flags, assignments), new_run_id(), Progress())
    overall = {
        result.label: {str(metric): found for (segment, metric), found in result.estimates.items() if segment == "all"}
        for result in evaluation.results
    }
    return overall, evaluation


def on_shards(count, trainer, blocks=lambda number: []):
    """Each shard's result from `trainer(shard)`, in this process."""
    shards = [Shard(number, count, blocks(number), lambda share: None) for number in range(count)]
    return run_in_step([trainer(shard) for shard in shards], lambda total: None)


def links_of(links, count):
    """From a frame of `user` and `friend`, whose numbers serve as their keys."""
    links = links.sort_values("user")
    offsets = offsets_of(np.bincount(links.user, minlength=count))
    return Links(np.arange(count), offsets, links.friend.to_numpy(), np.ones(len(links), np.float32))


def profiles_of(ratings, count=None):
    """From a frame of `user`, `item`, `rating` and perhaps `timestamp` and `views`."""
    ratings = ratings.sort_values(["user", "item"])
    offsets = offsets_of(
        np.bincount(ratings.user, minlength=count) if count else ratings.groupby("user").size().to_numpy()
    )
    extras = (ratings[name].to_numpy(float) if name in ratings else None for name in ("timestamp", "views"))
    return Profiles(offsets, ratings["item"].to_numpy(np.int32), ratings.rating.to_numpy(float), *extras)


def serve(model, ratings, size, spaces=None, shards=1, stored=False, explicit=True, is_candidate=None, links=None):
    """Train on users numbered from 0 with no gap, and return the served model and its users."""
    count = 1 + max(ratings.user.max(), -1 if links is None else links.user.max())
    everyone, parts = profiles_of(ratings, count), np.array_split(np.arange(count), shards)
    masks = [np.isin(np.arange(count), part) for part in parts]
    own = [everyone.select(mask) for mask in masks]
    ties = [links_of(links, count).select(mask) if links is not None and model.reads_links else None for mask in masks]
    wanted = spaces_for(model, list({name.partition(".")[0] for name in spaces or {}}), spaces or {})
    setting = Setting(size, explicit, wanted)
    results = on_shards(
        shards, lambda shard: fit_shard(model, shard, own[shard.number], setting, 0, ties[shard.number])
    )
    trained = arrays.decode(arrays.encode(results[0][1])) if stored else results[0][1]
    prepared = prepare(model, trained, wanted, np.ones(size, bool) if is_candidate is None else is_candidate)
    prepared = arrays.decode(arrays.encode(prepared)) if stored else prepared
    return Served(model, lambda: prepared), Users(everyone, np.vstack([users for users, _ in results]))


def predicted(served, users, who, what, when=np.nan):
    who, what = np.asarray(who), np.asarray(what)
    return served.as_ratings(users, Asked(who, what, np.full(len(who), when), lambda: served.score(users, who, what)))


def read(out, table, version=None):
    """A published table, through a Delta reader that is not Spark."""
    query = QueryBuilder().register("t", DeltaTable(Path(out) / table, version)).execute("SELECT * FROM t")
    return pa.table(query.read_all()).to_pandas()


def content(out, table):
    """A table's rows in a set order, without the run that wrote them."""
    rows = read(out, table).drop(columns="run_id")
    keys = [name for name in ("user_id", "item_id", "space", "rank") if name in rows]
    return rows.sort_values(keys).reset_index(drop=True)


def plotrec(*arguments, **options):
    command = [Path(sys.executable).with_name("plotrec"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def exact_similarities(vectors, metric):
    """All pairs in float64, with -inf for an item and itself."""
    vectors = np.asarray(vectors.toarray() if scipy.sparse.issparse(vectors) else vectors, np.float64)
    if metric == "hamming":
        similarities = np.array([((vectors > 0) == (vector > 0)).mean(axis=1) for vector in vectors])
    elif metric == "hellinger":
        similarities = np.array([1 - np.square(vectors**0.5 - vector**0.5).sum(axis=1) / 2 for vector in vectors])
    elif metric == "symmetric_kl":
        one_way = np.maximum(exact_similarities(vectors, "kl"), 0)
        similarities = np.sqrt(one_way * one_way.T)
    elif metric == "cosine":
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        similarities = unit @ unit.T
    else:
        logs = np.log(np.maximum(vectors, 1e-12))
        similarities = np.exp(vectors @ logs.T - (vectors * logs).sum(axis=1, keepdims=True))
    np.fill_diagonal(similarities, -np.inf)
    return similarities


def assert_exact_lists(similarities, labels, scores, tolerance=2e-5):
    """Each list has the true scores of distinct items, and they are the best there are."""
    assert all(len(set(row)) == len(row) for row in labels)
    np.testing.assert_allclose(scores, np.take_along_axis(similarities, labels, axis=1), atol=tolerance)
    np.testing.assert_allclose(scores, -np.sort(-similarities, axis=1)[:, : labels.shape[1]], atol=tolerance)
