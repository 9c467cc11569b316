"""One attempt at the nightly job: repair, read, build a release, publish it, and record how it went."""

import json
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

from pyspark.sql import SparkSession

from plotrec.errors import InputError, PlotrecError
from plotrec.ingest.inputs import open_inputs, read_inputs
from plotrec.pipeline.settings import Settings, without_passwords
from plotrec.pipeline.stages import Stages
from plotrec.pipeline.summary import Summary
from plotrec.progress import Progress
from plotrec.spark.files import Location
from plotrec.spark.workspace import Workspace
from plotrec.store.output import Output


def describe(error: BaseException) -> str:
    """The cause in one line."""
    if isinstance(error, PlotrecError):
        return without_passwords(str(error))
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if "Error: " in line or "Exception: " in line]
    return without_passwords((causes[-1] if causes else f"{type(error).__name__}: {''.join(lines[:1])}")[:500])


def _build_and_publish(workspace: Workspace, settings: Settings, output: Output, summary: Summary) -> None:
    progress, start = workspace.progress, time.perf_counter()
    opened = open_inputs(workspace.spark, settings)  # before any progress line, so that a refusal stands alone
    with summary.timed("ingest", progress, since=start) as stage:
        inputs = read_inputs(workspace, opened)
        stage.rows = sum(inputs.rows.values())
    summary.counts.update(inputs.rows)
    summary.counts.update(
        unlisted_items=inputs.catalogue.unlisted, unknown_candidates=inputs.catalogue.unknown_candidates
    )
    if inputs.catalogue.unlisted:
        progress.note(f"rated items that the items input lacks, served without text: {inputs.catalogue.unlisted:,}")

    stages = Stages(workspace, settings, inputs, output.draft(summary.run_id), summary)
    stages.run()
    with summary.timed("publish", progress) as stage:
        stages.store_items()
        output.claim()
        release = stages.draft.complete(settings.for_the_record(), inputs.fingerprints, dict(summary.counts))
        stage.rows = output.publish(release)


def _record(output: Output, settings: Settings, summary: Summary, started: datetime, retry_may_help: bool) -> None:
    text = json.dumps(asdict(summary), indent=2)
    output.log("runs", summary.run_id, started, datetime.now(UTC), summary.status, summary.reason, retry_may_help, text)
    if settings.summary:
        settings.summary.parent.mkdir(parents=True, exist_ok=True)
        settings.summary.write_text(text + "\n")


def run_job(spark: SparkSession, settings: Settings, run_id: str, progress: Progress) -> Summary:
    summary, started = Summary(run_id), datetime.now(UTC)
    output = Output(Location.of(spark, settings.out))
    output.check()
    cluster, existed = settings.cluster, output.folder.exists()
    work = Location.of(spark, cluster.work) if cluster.work else output.private / "work"
    workspace = Workspace(spark, work / run_id, settings.seed, cluster.shards, cluster.port, progress)
    try:
        if repaired := output.repair():
            progress.note(f"finished publishing run {repaired}, which was interrupted")
        _build_and_publish(workspace, settings, output, summary)
    except BaseException as error:
        summary.status, summary.reason = "failed", describe(error)
        with suppress(Exception):  # the first error is the one to report
            workspace.folder.delete()
            output.discard_unfinished(run_id)
            if isinstance(error, InputError) and not output.is_claimed():
                output.remove_traces(with_folder=not existed)
            else:
                output.claim()
                _record(output, settings, summary, started, getattr(error, "retry_may_help", True))
        raise
    summary.status = "published"
    workspace.folder.delete()
    _record(output, settings, summary, started, retry_may_help=False)
    return summary
