"""`plotrec run --dry-run`: read and check the input, then estimate the run from its counts."""

from dataclasses import asdict

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from plotrec.arrays import Arrays
from plotrec.ingest.inputs import Inputs
from plotrec.models.audience import STRANGERS, audience
from plotrec.models.training import require_suitable
from plotrec.pipeline.attempt import describe, ingest
from plotrec.pipeline.durations import Counts
from plotrec.pipeline.estimate import Estimate, estimate
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Summary
from plotrec.progress import Progress
from plotrec.spark.workspace import Workspace
from plotrec.store.output import Output


def _texts(frame: DataFrame | None) -> tuple[int, int]:
    """How many plots there are, and their bytes."""
    if frame is None:
        return 0, 0
    count, size = frame.where(F.col("plot") != "").agg(F.count("*"), F.sum(F.octet_length("plot"))).collect()[0]
    return count, size or 0


def _lists(workspace: Workspace, inputs: Inputs) -> int:
    if not inputs.ratings or (inputs.users is None and inputs.active_since is None):
        return inputs.catalogue.user_count

    def count(block: Arrays) -> list[pa.RecordBatch]:
        return [pa.record_batch({"lists": [len(block["user_ids"]) + len(block.get(STRANGERS, []))]})]

    chosen = audience(workspace, inputs.ratings.blocks, inputs.users, inputs.active_since)
    return chosen.rows(count, "lists long").agg(F.sum("lists")).collect()[0][0]


def _count(workspace: Workspace, inputs: Inputs) -> Counts:
    (plots, plot_bytes), (_, corpus_bytes), catalogue = _texts(inputs.items), _texts(inputs.corpus), inputs.catalogue
    return Counts(
        cores=workspace.cores, items=len(catalogue.ids), plots=plots, text_bytes=plot_bytes + corpus_bytes,
        ratings=catalogue.pair_count, users=catalogue.user_count, rated_items=catalogue.rated,
        candidates=int(catalogue.is_candidate.sum()), lists=_lists(workspace, inputs),
        explicit=bool(inputs.ratings and inputs.ratings.explicit), pairs=inputs.rows.get("pairs"),
    )  # fmt: skip


def dry_run(spark: SparkSession, settings: Settings, run_id: str, progress: Progress) -> Estimate:
    summary, output = Summary(run_id), Output.at(spark, settings.out)
    workspace = Workspace(
        spark, output.private, settings.seed, settings.cluster.shards, progress=progress, has_disk=False
    )
    try:
        inputs = ingest(workspace, settings, summary, unused=("test", "lists"))
        if inputs.ratings:
            name = settings.ranking_model
            require_suitable(name, settings.named(name), inputs.ratings, inputs.catalogue)
        found = estimate(counts := _count(workspace, inputs), settings)
        summary.status, summary.estimate = "estimated", {"counts": asdict(counts), **asdict(found)}
    except BaseException as error:
        summary.status, summary.reason = "failed", describe(error)
        raise
    finally:
        summary.save(settings.summary)
    return found
