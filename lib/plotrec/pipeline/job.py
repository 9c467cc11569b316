"""One attempt at the nightly job: read, build a release, pass the gate, publish, and clean up."""

import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import reduce

from pyspark.sql import DataFrame, SparkSession

from plotrec.errors import GateError
from plotrec.ingest.checked import UnusableRowsError
from plotrec.ingest.inputs import Inputs
from plotrec.pipeline.attempt import describe, ingest, work_area, work_folder
from plotrec.pipeline.build import Build
from plotrec.pipeline.gate import broken_tables
from plotrec.pipeline.reports import leave_report
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.stages import Stages
from plotrec.pipeline.summary import Summary
from plotrec.pipeline.turn import turn
from plotrec.progress import Progress
from plotrec.spark.workspace import Workspace
from plotrec.store.manifest import Manifest
from plotrec.store.publisher import Publisher
from plotrec.store.retention import clean_up, dead_work
from plotrec.store.shelf import Shelf


def _of_input(settings: Settings, inputs: Inputs, summary: Summary, today: date) -> Manifest:
    newest = {f"newest.{name}": own.newest for name, own in inputs.verdicts.items() if own.newest and name != "pairs"}
    last = datetime.fromtimestamp(max([0, *newest.values()]), UTC).date()
    day = today if settings.date or not newest else min(today, last)
    return Manifest(
        summary.run_id, settings.for_the_record(), inputs.fingerprints, summary.counts | newest, day=str(day)
    )


def _build(workspace: Workspace, publisher: Publisher, settings: Settings, inputs: Inputs, summary: Summary) -> None:
    output, history, gate = publisher.output, publisher.history, settings.gate
    today, now = settings.date or datetime.now(UTC).date(), min(time.time(), settings.end_of_day or float("inf"))
    manifest, kept = _of_input(settings, inputs, summary, today), output.release(history.live)
    live = kept.manifest if kept else None
    later = live.day if live and settings.date and live.day > manifest.day else None
    live = None if later else live  # a backfill must not learn from its future, nor be measured against it
    summary.objections = gate.objections(manifest, live, history, now)
    if (is_refused := summary.objections and not gate.accept) and settings.publish:
        summary.status = "stopped"
        leave_report(publisher, manifest, summary, workspace.progress)
        raise GateError(f"not published: {'; '.join(summary.objections)}. If that is intended, add --accept")

    build = Build(workspace, summary, Shelf(output.private), dict(live.stages) if live else {}, publisher.lock.check)
    if reason := settings.rebuild.reason(live, today):
        build.start_afresh(reason)
    Stages(build, settings, inputs).run()
    metrics = manifest.metrics | summary.counts | {f"recall.{name}": own for name, own in summary.recall.items()}
    metrics |= build.records["gate"].facts.get("metrics", {}) if "gate" in build.records else {}
    rebuilt = live.rebuilt if live and build.live else str(today)
    manifest = replace(manifest, stages=build.records, metrics=metrics, rebuilt=rebuilt)

    if live and manifest.identities == live.identities and not history.is_rolled_back and not is_refused:
        summary.status, summary.reason = "unchanged", f"run {live.run_id} already has these results"
        return
    broken = list(broken_tables(manifest))
    summary.objections = broken + gate.objections(manifest, live, history, now)
    publisher.lock.check()
    release = output.add_release(replace(manifest, objections=summary.objections))
    if broken or (summary.objections and not gate.accept):
        summary.status = "stopped"
    elif later or not settings.publish:
        summary.status = "held"
        summary.reason = f"the live release is for {later}" if later else "--no-publish was given"
    else:
        with summary.timed("publish", workspace.progress) as stage:
            stage.rows = publisher.publish(release)
        summary.status = "published"
    leave_report(publisher, manifest, summary, workspace.progress)
    if summary.status == "stopped":
        advice = "" if broken else f". See `plotrec diff {summary.run_id}`; if it is intended, promote it with --accept"
        raise GateError(f"not published: {'; '.join(summary.objections)}{advice}")


def _tidy(publisher: Publisher, settings: Settings, rejected: list[DataFrame], run_id: str, progress: Progress) -> None:
    """A failure here must not undo the night, nor hide why it failed."""
    if publisher.output.is_claimed() and publisher.lock.is_held():
        try:
            if rejected:
                publisher.output.log_rejected(run_id, reduce(lambda one, other: one.union(other), rejected))
            clean_up(publisher, settings.keep)
        except Exception as error:
            progress.note(f"could not store rejected rows or clean up: {describe(error)}")


def run_job(spark: SparkSession, settings: Settings, run_id: str, progress: Progress) -> Summary:
    summary, rejected = Summary(run_id), []
    with (
        turn(spark, settings, summary, progress) as publisher,
        work_area(publisher.output, settings, run_id, progress) as workspace,
    ):
        for area in list(dead_work(work_folder(publisher.output, settings), run_id, settings.keep)):
            publisher.lock.check()
            area.delete()
        try:
            inputs = ingest(workspace, settings, summary, unused=("test", "lists"))
            rejected = [verdict.rejected for verdict in inputs.verdicts.values() if verdict.rejected]
            _build(workspace, publisher, settings, inputs, summary)
        except UnusableRowsError as error:
            rejected = [error.rejected] if error.rejected else []
            raise
        except GateError:
            publisher.output.claim()
            raise
        finally:
            with suppress(Exception):
                _tidy(publisher, settings, rejected, run_id, progress)
    return summary
