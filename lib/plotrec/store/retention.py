"""Deleting what is no longer kept. Only names that plotrec gives are ever deleted, and only under the lock."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from pydantic import Field
from pyspark.sql import functions as F

from plotrec.options import Options
from plotrec.spark.files import Location
from plotrec.store.history import History, Publication
from plotrec.store.manifest import MANIFEST, RUN_ID, RUN_TIME
from plotrec.store.output import Output
from plotrec.store.publisher import Publisher
from plotrec.store.shelf import RECORD, Shelf
from plotrec.store.tables import REPORTS

EVALUATION = "-evaluation"
"""Ends the name of a work area whose owner needs no lock."""
_DATA_FILE = re.compile(r"part-\d+-[0-9a-f-]{36}[-.]c\d+\.\w+\.parquet")


class KeepOptions(Options):
    releases: int = Field(5, ge=2)
    """Keep at most this many published releases, and as many unpublished ones."""
    days: float = Field(30, ge=0, le=36_500)
    """Keep nothing for longer than this after it was replaced, held back or rejected."""

    @property
    def since(self) -> datetime:
        return datetime.now(UTC) - timedelta(days=self.days)


def _kept_publications(history: History, keep: KeepOptions) -> list[Publication]:
    recent = history.publications[-keep.releases :]
    return [
        own
        for own, later in zip(recent, [*recent[1:], None], strict=False)
        if not later or later.published_at > keep.since
    ]


def dead_work(folder: Location, run_id: str, keep: KeepOptions) -> Iterator[Location]:
    for area in folder.children():
        is_ours = RUN_ID.fullmatch(area.name.removesuffix(EVALUATION)) and area.name != run_id
        may_be_in_use = area.name.endswith(EVALUATION) and area.name > f"{keep.since - timedelta(days=1):{RUN_TIME}}"
        if is_ours and not may_be_in_use:
            yield area


def _old_releases(output: Output, history: History, keep: KeepOptions) -> Iterator[Location]:
    """With the stages that nothing needs. What marks a folder as complete comes before the folder."""
    since, everything = f"{keep.since:{RUN_TIME}}", output.release_ids()
    held = [run_id for run_id in everything if run_id not in history.runs and run_id > since][-keep.releases :]
    kept = {*held, *(own.run_id for own in _kept_publications(history, keep)), *history.runs[-1:]}
    for run_id in everything:
        if run_id not in kept:
            yield from (output.release_folder(run_id) / MANIFEST, output.release_folder(run_id))

    shelf, releases = Shelf(output.private), filter(None, map(output.release, kept))
    needed = {stage.folder for release in releases for stage in release.manifest.stages.values()}
    places, newest = shelf.places(), max(kept, default="")
    to_resume = {
        own.stage: own.path for own in places if own.run_id > max(since, newest) and shelf.is_finished(own.path)
    }
    for place in places:
        if place.path not in needed and to_resume.get(place.stage) != place.path:
            yield from (output.private / place.path / RECORD, output.private / place.path)


def _old_data_files(table: Location, versions: list[int]) -> Iterator[Location]:
    """Each of these versions replaced the whole table. VACUUM would also delete files that others put in the folder."""
    log = {
        int(own.location.name[:20]): own
        for own in (table / "_delta_log").entries()
        if re.fullmatch(r"\d{20}\.json", own.location.name)
    }
    if versions[-1] not in log:
        return
    lines = (
        line
        for version, own in log.items()
        if version >= versions[0]
        for line in own.location.read_bytes().splitlines()
    )
    needed = {action["add"]["path"] for action in map(json.loads, lines) if "add" in action}
    for file, _, _, modified in table.entries():
        if _DATA_FILE.fullmatch(file.name) and file.name not in needed and modified < log[versions[-1]].modified:
            yield file


def _forget_rejected(publisher: Publisher, keep: KeepOptions) -> None:
    output, runs, table = publisher.output, publisher.history.runs, publisher.output.folder / "rejected"
    oldest = max([f"{keep.since:{RUN_TIME}}", *(runs[-keep.releases :][:1] if len(runs) > keep.releases else [])])
    if (rows := output.read("rejected")) and not rows.where(F.col("run_id") < oldest).isEmpty():
        publisher.lock.check()
        version = output.replace_rejected(rows.where(F.col("run_id") >= oldest))
        for file in _old_data_files(table, [version]):
            file.delete()


def clean_up(publisher: Publisher, keep: KeepOptions) -> None:
    if publisher.notices():  # the tables are between two releases
        return
    output, history = publisher.output, publisher.history
    unwanted, kept = list(_old_releases(output, history, keep)), _kept_publications(history, keep)
    for name in kept[-1].table_versions if len(kept) < len(history.publications) else ():
        unwanted += _old_data_files(output.folder / name, [own.table_versions.get(name, 0) for own in kept])
    reports = (output.private / REPORTS).children()
    unwanted += [own for own in reports if RUN_ID.match(own.name) and own.name < f"{keep.since:{RUN_TIME}}"]
    for location in unwanted:
        publisher.lock.check()
        location.delete()
    _forget_rejected(publisher, keep)
