"""What running and evaluating both need: scratch space, the inputs, and a failure in one line."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from pyspark import SparkContext

from plotrec.errors import PlotrecError
from plotrec.fingerprints import fingerprint
from plotrec.ingest.inputs import Inputs, read_inputs
from plotrec.ingest.ratings import LONGEST_HISTORY
from plotrec.pipeline.settings import Settings
from plotrec.pipeline.summary import Stage, Summary
from plotrec.progress import Progress
from plotrec.redaction import without_secrets
from plotrec.spark.files import Location
from plotrec.spark.workspace import Workspace
from plotrec.store.output import Output


def redacted(text: str) -> str:
    context, settings = SparkContext._active_spark_context, {}
    with suppress(Exception):  # the JVM may be what has failed
        settings = dict(context.getConf().getAll()) if context else {}
    return without_secrets(text, settings)


def describe(error: BaseException) -> str:
    """The cause in one line."""
    if isinstance(error, PlotrecError):
        return redacted(str(error))
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if "Error: " in line or "Exception: " in line]
    return redacted(causes[-1] if causes else f"{type(error).__name__}: {''.join(lines[:1])}")[:500]


def _count(inputs: Inputs, summary: Summary, progress: Progress) -> None:
    catalogue, counts = inputs.catalogue, summary.counts
    counts.update(inputs.rows, unlisted_items=catalogue.unlisted, unknown_candidates=catalogue.unknown_candidates)
    for name, verdict in inputs.verdicts.items():
        if verdict.rejected_rows:
            counts[f"rejected.{name}"] = verdict.rejected_rows
            progress.note(
                f"unusable rows of {name}, which a run puts in the table `rejected`: {verdict.rejected_rows:,}"
            )
    if catalogue.repeated:
        counts["repeated_items"] = catalogue.repeated
    if catalogue.unlisted:
        progress.note(f"rated items that the items input lacks, served without text: {catalogue.unlisted:,}")
    if inputs.ratings:
        counts["repeated_ratings"] = counts.get("ratings", 0) + counts.get("test", 0) - catalogue.rating_count
        counts.update(
            known_users=catalogue.user_count, rated_items=catalogue.rated, long_histories=catalogue.long_histories
        )
    if count := catalogue.long_histories:
        progress.note(f"users of whose ratings and views the models read only the last {LONGEST_HISTORY:,}: {count:,}")
    if "events" in inputs.rows:
        counts["pairs_only_viewed"] = catalogue.pair_count - catalogue.rating_count


def ingest(workspace: Workspace, settings: Settings, summary: Summary, unused: tuple[str, ...]) -> Inputs:
    start, stages = time.perf_counter(), list[Stage]()
    with ExitStack() as timing:

        def announce() -> None:  # only once the inputs are open, so that a refusal stands alone
            if not stages:
                stages.append(timing.enter_context(summary.timed("ingest", workspace.progress, since=start)))

        inputs = read_inputs(workspace, settings, unused, announce)
        stages[0].rows = sum(inputs.rows.values())
    _count(inputs, summary, workspace.progress)
    return inputs


def work_folder(output: Output, settings: Settings) -> Location:
    """All in it is this output's, though the user's scratch space may serve others too."""
    if not settings.cluster.work:
        return output.private / "work"
    return Location.of(output.folder.spark, settings.cluster.work) / f"plotrec-{fingerprint(output.folder.uri)}"


@contextmanager
def work_area(output: Output, settings: Settings, name: str, progress: Progress) -> Iterator[Workspace]:
    folder, cluster = work_folder(output, settings), settings.cluster
    try:
        yield Workspace(output.folder.spark, folder / name, settings.seed, cluster.shards, cluster.port, progress)
    finally:
        with suppress(Exception):  # tidying must neither hide an error nor fail a run that has published
            (folder / name).delete()
            if cluster.work:
                folder.delete_if_empty()
