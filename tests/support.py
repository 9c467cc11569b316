"""Helpers that several test modules share."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

from plotrec.pipeline.job import run_job
from plotrec.pipeline.settings import load_settings
from plotrec.pipeline.summary import new_run_id
from plotrec.progress import Progress

ROOT = Path(__file__).parents[1]
DEMO = {"items": files("plotrec") / "demo/films.csv", "ratings": files("plotrec") / "demo/ratings.csv"}


def publish(spark, out, *assignments, summary=None, **inputs):
    flags = {"out": str(out), "summary": summary} | {f"{name}.path": str(path) for name, path in inputs.items()}
    return run_job(spark, load_settings(None, flags, assignments), new_run_id(), Progress())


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
    vectors = np.asarray(vectors, np.float64)
    if metric == "cosine":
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
