"""The output folder: publishing a release to its tables, and mending a publish that was cut short."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import functions as F

from plotrec.errors import InputError
from plotrec.spark.driver import driver_frame
from plotrec.spark.files import Location
from plotrec.store.delta import commit, public_rows
from plotrec.store.release import Draft, Release
from plotrec.store.tables import FORMAT_VERSION, LOG_TABLES, PRIVATE_FOLDER, RESULT_TABLES, require_known_format

_TABLES_AT_ONCE = 3  # much of a commit is planning on one driver thread


@dataclass(frozen=True)
class Output:
    folder: Location

    @property
    def private(self) -> Location:
        return self.folder / PRIVATE_FOLDER

    @property
    def _claim(self) -> Location:
        return self.private / "format.json"

    @property
    def _publishing(self) -> Location:
        """Names the release that is being published, from before the first commit until after the last."""
        return self.private / "publishing"

    def is_claimed(self) -> bool:
        return self._claim.exists()

    def check(self) -> None:
        """Refuse a folder where publishing would overwrite what plotrec did not write."""
        unwritten = RESULT_TABLES | LOG_TABLES
        if self.is_claimed():
            require_known_format(json.loads(self._claim.read_bytes())["format_version"], self.folder)
            # An evaluation or a failed run claims the folder without writing any result table.
            unwritten = {} if self._publishing.exists() or (self.folder / "releases").exists() else RESULT_TABLES
        elif self.folder.exists() and not self.folder.is_folder():
            raise InputError(f"out {self.folder}: is a file, not a folder")
        if taken := [name for name in unwritten if (self.folder / name).exists()]:
            raise InputError(
                f"out {self.folder}: already has {taken[0]!r}, which plotrec did not write; choose another"
            )

    def claim(self) -> None:
        if not self.is_claimed():
            self._claim.write_text(json.dumps({"format_version": FORMAT_VERSION}))

    def draft(self, run_id: str) -> Draft:
        return Draft(self.private / "releases" / run_id)

    def discard_unfinished(self, run_id: str) -> None:
        if not (draft := self.draft(run_id)).is_complete():
            draft.folder.delete()

    def remove_traces(self, with_folder: bool) -> None:
        """Take away the empty folders that a refused first run made."""
        for folder in [*self.private.children(), self.private, *([self.folder] if with_folder else [])]:
            folder.delete_if_empty()

    def log(self, table: str, *rows: tuple[Any, ...]) -> None:
        """Append rows, which all start with one run's id."""
        commit(driver_frame(self.folder.spark, rows, LOG_TABLES[table]), self.folder / table, "append", rows[0][0])

    def publish(self, release: Release) -> int:
        """Returns the number of rows published."""
        self._publishing.write_text(release.folder.name)
        rows = self._commit_all(release)
        self._publishing.delete()
        return rows

    def _commit_all(self, release: Release) -> int:
        manifest = release.manifest()

        def overwrite(name: str) -> int:
            rows = public_rows(self.folder.spark.newSession(), release, name, manifest.table_rows.get(name, 0))
            return commit(rows, self.folder / name, "overwrite", manifest.run_id)

        with ThreadPoolExecutor(_TABLES_AT_ONCE) as pool:
            versions = dict(zip(RESULT_TABLES, pool.map(overwrite, RESULT_TABLES), strict=True))
        models = {name: f"{PRIVATE_FOLDER}/releases/{manifest.run_id}/{path}" for name, path in manifest.models.items()}
        made = manifest.run_id, datetime.now(UTC), manifest.format_version, json.dumps(manifest.settings)
        self.log("releases", (*made, manifest.input_fingerprints, manifest.metrics, models, versions))
        return sum(manifest.table_rows.values())

    def _is_released(self, run_id: str) -> bool:
        table = self.folder / "releases"
        if not (table / "_delta_log" / "*.json").matches():
            return False
        return not self.folder.spark.read.format("delta").load(table.uri).where(F.col("run_id") == run_id).isEmpty()

    def repair(self) -> str | None:
        """Finish an interrupted publish, whose release was complete before it began. Returns that run's id."""
        if not self._publishing.exists():
            return None
        run_id = self._publishing.read_bytes().decode()
        release = Release(self.draft(run_id).folder)
        unfinished = release.is_complete() and not self._is_released(run_id)
        if unfinished:
            self._commit_all(release)
        self._publishing.delete()
        return run_id if unfinished else None
