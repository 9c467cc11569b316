"""One attempt at the nightly job: repair, read, build a release, publish it, and record how it went."""

from contextlib import suppress
from datetime import UTC, datetime

from pyspark.sql import SparkSession

from plotrec.errors import InputError, PlotrecError
from plotrec.pipeline.attempt import attempt
from plotrec.pipeline.settings import Settings, without_passwords
from plotrec.pipeline.stages import Stages
from plotrec.pipeline.summary import Summary
from plotrec.progress import Progress
from plotrec.store.output import Output


def describe(error: BaseException) -> str:
    """The cause in one line."""
    if isinstance(error, PlotrecError):
        return without_passwords(str(error))
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if "Error: " in line or "Exception: " in line]
    return without_passwords((causes[-1] if causes else f"{type(error).__name__}: {''.join(lines[:1])}")[:500])


def _build_and_publish(stages: Stages, output: Output) -> None:
    stages.run()
    with stages.summary.timed("publish", stages.workspace.progress) as stage:
        stages.store_items()
        output.claim()
        settings, summary = stages.settings.for_the_record(), stages.summary
        metrics = {**summary.counts, **{f"recall.{space}": recall for space, recall in summary.recall.items()}}
        stage.rows = output.publish(stages.draft.complete(settings, stages.inputs.fingerprints, metrics))


def _record(output: Output, settings: Settings, summary: Summary, started: datetime, retry_may_help: bool) -> None:
    outcome = summary.status, summary.reason, retry_may_help, summary.as_json()
    output.log("runs", (summary.run_id, started, datetime.now(UTC), *outcome))
    summary.save(settings.summary)


def run_job(spark: SparkSession, settings: Settings, run_id: str, progress: Progress) -> Summary:
    summary, started = Summary(run_id), datetime.now(UTC)
    with attempt(spark, settings, summary, progress, unused=("test", "lists")) as (workspace, output, read):
        try:
            if repaired := output.repair():
                progress.note(f"finished publishing run {repaired}, which was interrupted")
            _build_and_publish(Stages(workspace, settings, read(), output.draft(run_id), summary), output)
        except BaseException as error:
            summary.status, summary.reason = "failed", describe(error)
            with suppress(Exception):  # the first error is the one to report
                output.discard_unfinished(run_id)
                if output.is_claimed() or not isinstance(error, InputError):
                    output.claim()
                    _record(output, settings, summary, started, getattr(error, "retry_may_help", True))
            raise
    summary.status = "published"
    _record(output, settings, summary, started, retry_may_help=False)
    return summary
