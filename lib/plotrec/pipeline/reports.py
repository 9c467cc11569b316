"""Leaving the report of a release or an evaluation."""

import json
from collections.abc import Callable
from dataclasses import asdict

from plotrec.pipeline.attempt import describe
from plotrec.pipeline.sample import SAMPLE, SAMPLE_FILE
from plotrec.pipeline.summary import Summary
from plotrec.progress import Progress
from plotrec.report.release import release_page
from plotrec.spark.files import Location
from plotrec.store.manifest import Manifest
from plotrec.store.publisher import Publisher
from plotrec.store.tables import report_path


def leave_page(
    private: Location, is_release: bool, page: Callable[[], str], summary: Summary, progress: Progress
) -> None:
    """A failure here must not undo the night."""
    try:
        (file := private / report_path(summary.run_id, is_release)).write_text(page())
        summary.report = str(file)
    except Exception as error:
        progress.note(f"could not write the report: {describe(error)}")


def leave_report(publisher: Publisher, manifest: Manifest, summary: Summary, progress: Progress) -> None:
    output, history = publisher.output, publisher.history
    metrics = {own.run_id: own.metrics for own in history.publications}
    earlier = {run_id: metrics[run_id] for run_id in history.standing if run_id != manifest.run_id}

    def page() -> str:
        stage = manifest.stages.get(SAMPLE)
        sample = json.loads((output.private / stage.folder / SAMPLE_FILE).read_bytes()) if stage else {}
        return release_page(manifest, asdict(summary), earlier, sample)

    leave_page(output.private, bool(manifest.stages), page, summary, progress)
