"""plotrec in a notebook: your own session and DataFrames in, and DataFrames out. See docs/python.md."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from plotrec.errors import InputError
from plotrec.ingest.names import SHAPES
from plotrec.ingest.opening import CATALOG_PREFIX
from plotrec.pipeline.evaluate import compare, evaluation_rows
from plotrec.pipeline.job import run_job
from plotrec.pipeline.loading import load_settings
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Summary, new_run_id
from plotrec.pipeline.unpublished import build_unpublished, scratch_for
from plotrec.progress import Progress
from plotrec.spark.driver import driver_frame
from plotrec.spark.session import borrowed, require_delta
from plotrec.store.output import Output
from plotrec.store.tables import LOG_TABLES

Input = DataFrame | str | PathLike[str]
"""Or a path, as for the command line."""
Given = Mapping[str, Any] | None
"""Settings by their full names, such as `{"top_k": 20, "vectors.spaces": ["lda"]}`."""


@dataclass(frozen=True)
class Tables:
    """One run's, with the columns of docs/tables.md."""

    neighbours: DataFrame
    recommendations: DataFrame
    predictions: DataFrame
    item_vectors: DataFrame
    items: DataFrame
    popular: DataFrame
    neighbour_reasons: DataFrame | None = None
    recommendation_reasons: DataFrame | None = None
    user_lists: DataFrame | None = None


@contextmanager
def _settings(spark: SparkSession, out: str, given: Given, inputs: Mapping[str, Input]) -> Iterator[Settings]:
    """The DataFrames are temporary views meanwhile."""
    flags = {**(given or {}), "out": out}
    with ExitStack() as stack:
        for name, source in inputs.items():
            if name not in SHAPES:
                raise InputError(f"there is no input {name!r}; choose from {', '.join(SHAPES)}")
            if isinstance(source, DataFrame):
                source.createTempView(view := f"{name}_{uuid.uuid4().hex[:8]}")
                stack.callback(spark.catalog.dropTempView, view)
                source = CATALOG_PREFIX + view
            flags[f"{name}.path"] = str(source)
        with borrowed(spark):
            yield load_settings(None, flags)


def compute(
    spark: SparkSession, *, settings: Given = None, progress: Progress | None = None, **inputs: Input
) -> Tables:
    """Run the stages and publish nothing, so Delta is not needed. The tables last as long as the session."""
    with _settings(spark, ".", settings, inputs) as own:
        return Tables(**build_unpublished(spark, own, Summary(new_run_id()), progress or Progress()))


def evaluate(
    spark: SparkSession, *, settings: Given = None, progress: Progress | None = None, **inputs: Input
) -> DataFrame:
    """What `plotrec evaluate` would add to the table `evaluations`."""
    with _settings(spark, ".", settings, inputs) as own:
        if not own.has_feedback:
            raise InputError("nothing to evaluate on: give ratings or events")
        summary = Summary(new_run_id())
        workspace = scratch_for(spark, own, summary.run_id, progress or Progress())
        try:
            evaluation = compare(workspace, own, summary)
        finally:
            workspace.folder.delete()
    return driver_frame(spark, evaluation_rows(summary.run_id, evaluation), LOG_TABLES["evaluations"])


def publish(
    spark: SparkSession, out: str | PathLike[str], *, settings: Given = None, progress: Progress | None = None,
    **inputs: Input,
) -> Summary:  # fmt: skip
    """The whole of `plotrec run`, with its lock, gate and report."""
    require_delta(spark)
    with _settings(spark, str(out), settings, inputs) as own:
        if own.dry_run:
            raise InputError("setting dry_run: only `plotrec run` has a dry run")
        return run_job(spark, own, new_run_id(), progress or Progress())


def read(spark: SparkSession, out: str | PathLike[str]) -> Tables:
    """The live release, with every table at the version that it recorded."""
    output = Output.at(spark, str(out))
    if not (publications := output.history().publications):
        raise InputError(f"no release in {out}")
    versions = publications[-1].table_versions.items()
    return Tables(
        **{name: spark.read.load((output.folder / name).uri, "delta", versionAsOf=at) for name, at in versions}
    )
