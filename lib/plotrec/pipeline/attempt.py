"""What running and evaluating both begin and end with: the output folder, scratch space and the inputs."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pyspark.sql import SparkSession

from plotrec.ingest.inputs import Inputs, open_inputs, read_inputs
from plotrec.ingest.ratings import LONGEST_HISTORY
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Summary
from plotrec.progress import Progress
from plotrec.spark.files import Location
from plotrec.spark.workspace import Workspace
from plotrec.store.output import Output


def ingest(workspace: Workspace, settings: Settings, summary: Summary, unused: tuple[str, ...]) -> Inputs:
    progress, start = workspace.progress, time.perf_counter()
    opened = open_inputs(workspace.spark, settings, unused)  # before any progress line, so that a refusal stands alone
    with summary.timed("ingest", progress, since=start) as stage:
        inputs = read_inputs(workspace, opened)
        stage.rows = sum(inputs.rows.values())
    catalogue = inputs.catalogue
    summary.counts.update(
        inputs.rows, unlisted_items=catalogue.unlisted, unknown_candidates=catalogue.unknown_candidates
    )
    if catalogue.unlisted:
        progress.note(f"rated items that the items input lacks, served without text: {catalogue.unlisted:,}")
    if inputs.ratings:
        given = inputs.rows.get("ratings", 0) + inputs.rows.get("test", 0)
        summary.counts["repeated_ratings"] = given - catalogue.rating_count
        summary.counts.update(known_users=catalogue.user_count, long_histories=catalogue.long_histories)
    if count := catalogue.long_histories:
        progress.note(f"users of whose ratings and views the models read only the last {LONGEST_HISTORY:,}: {count:,}")
    if "events" in inputs.rows:
        summary.counts["pairs_only_viewed"] = catalogue.pair_count - catalogue.rating_count
    return inputs


@contextmanager
def attempt(
    spark: SparkSession, settings: Settings, summary: Summary, progress: Progress, unused: tuple[str, ...]
) -> Iterator[tuple[Workspace, Output, Callable[[], Inputs]]]:
    """The callable is the ingest stage. If the block never claims the output folder, it leaves nothing there."""
    output, cluster = Output(Location.of(spark, settings.out)), settings.cluster
    output.check()
    existed, work = (
        output.folder.exists(),
        Location.of(spark, cluster.work) if cluster.work else output.private / "work",
    )
    workspace = Workspace(spark, work / summary.run_id, settings.seed, cluster.shards, cluster.port, progress)
    try:
        yield workspace, output, lambda: ingest(workspace, settings, summary, unused)
    finally:
        with suppress(Exception):  # tidying must neither hide an error nor fail a run that has published
            workspace.folder.delete()
            if not output.is_claimed():
                output.remove_traces(with_folder=not existed)
