"""Publishing a release that is already built: `plotrec promote` and `plotrec rollback`."""

import time

from pyspark.sql import SparkSession

from plotrec.errors import GateError, InputError
from plotrec.pipeline.gate import GateOptions, broken_tables
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Summary
from plotrec.pipeline.turn import turn
from plotrec.progress import Progress
from plotrec.store.manifest import Manifest
from plotrec.store.publisher import Publisher
from plotrec.store.release import Release
from plotrec.store.removed import Removed


def _kept(publisher: Publisher, run_id: str) -> Release:
    if run_id == publisher.history.live:
        raise InputError(f"run {run_id} is already live")
    if not (release := publisher.output.release(run_id)):
        raise InputError(f"{publisher.output.folder} keeps no release {run_id!r}; `plotrec releases` lists them")
    return release


def _publish(
    publisher: Publisher, release: Release, removed: Removed | None, summary: Summary, progress: Progress
) -> None:
    with summary.timed("publish", progress) as stage:
        stage.rows = publisher.publish(release, removed)


def _objections(own: Manifest, publisher: Publisher) -> list[str]:
    """The gate's, with the settings that the release was built with, against what is live now."""
    kept = publisher.output.release(publisher.history.live)
    live, gate = kept.manifest if kept else None, GateOptions.model_validate(own.settings["gate"])
    is_older = live and (own.run_id < live.run_id or (own.settings["date"] and own.day < live.day))
    if not own.objections:  # age is judged as of the build
        gate = gate.model_copy(update={"max_age_days": None})
    return [
        *["it is older than the live release"] * bool(is_older),
        *gate.objections(own, live, publisher.history, time.time()),
    ]


def promote(wanted: str, spark: SparkSession, settings: Settings, run_id: str, progress: Progress) -> Summary:
    summary = Summary(run_id)
    with turn(spark, settings, summary, progress) as publisher:
        release = _kept(publisher, wanted)
        if wanted in publisher.history.runs:
            raise InputError(f"run {wanted} has been published before; use `plotrec rollback {wanted}`")
        broken = list(broken_tables(release.manifest))
        summary.objections = broken + _objections(release.manifest, publisher)
        if broken or (summary.objections and not settings.gate.accept):
            advice = "" if broken else ". If that is intended, add --accept"
            raise GateError(f"not published: {'; '.join(summary.objections)}{advice}")
        _publish(publisher, release, None, summary, progress)
        summary.status, summary.reason = "promoted", f"run {wanted} is live"
    return summary


def roll_back(
    wanted: str | None, with_removed: bool, spark: SparkSession, settings: Settings, run_id: str, progress: Progress
) -> Summary:
    summary = Summary(run_id)
    with turn(spark, settings, summary, progress) as publisher:
        history = publisher.history
        if not (wanted := wanted or next(iter(history.standing[-2:-1]), None)):
            raise InputError(f"{publisher.output.folder} has no earlier release to go back to")
        release, newest = _kept(publisher, wanted), publisher.output.release(history.runs[-1] if history.runs else None)
        if wanted not in history.runs:
            raise InputError(f"run {wanted} has never been published; use `plotrec promote {wanted}`")
        removed = Removed.between(release, newest) if newest and not with_removed else None
        _publish(publisher, release, removed, summary, progress)
        summary.status, summary.reason = "rolled_back", f"run {wanted} is live again"
        if removed and any(counts := list(removed.counts.values())):
            summary.counts.update(removed_users=counts[0], removed_items=counts[1])
            summary.reason += f", without {counts[0]:,} users and {counts[1]:,} items that have left the input"
    return summary
