"""The output folder: whose it is, and the releases in it."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from plotrec.errors import InputError
from plotrec.spark.driver import driver_frame
from plotrec.spark.files import Location
from plotrec.store import catalog, delta
from plotrec.store.history import History, Publication
from plotrec.store.manifest import MANIFEST, RUN_ID, Manifest
from plotrec.store.release import Release
from plotrec.store.tables import (
    FORMAT_VERSION,
    LOG_TABLES,
    OPTIONAL_TABLES,
    PRIVATE_FOLDER,
    RESULT_TABLES,
    require_known_format,
)

PUBLISHING = "publishing"


@dataclass(frozen=True)
class Output:
    folder: Location

    @classmethod
    def at(cls, spark: SparkSession, out: str) -> "Output":
        """Checked, from the setting."""
        output = cls(catalog.folder_of(spark, out))
        output.check()
        catalog.unregistered(output.folder, out, [*RESULT_TABLES, *OPTIONAL_TABLES, *LOG_TABLES])
        return output

    def register(self, out: str) -> None:
        catalog.register(self.folder, out, [*RESULT_TABLES, *LOG_TABLES, *self.later_tables() - {"rejected"}])

    @property
    def private(self) -> Location:
        return self.folder / PRIVATE_FOLDER

    @property
    def _claim(self) -> Location:
        return self.private / "format.json"

    def later_tables(self) -> set[str]:
        """Some are only written when needed, and may come to a folder that has long been in use. Each has a claim."""
        return {file.name for file in self.private.children()} & {"rejected", *OPTIONAL_TABLES}

    def claim_later(self, table: str) -> None:
        if (self.folder / table).exists() and table not in self.later_tables():
            raise self._taken(table)
        (self.private / table).touch()

    def _taken(self, table: str) -> InputError:
        return InputError(f"out {self.folder}: already has {table!r}, which plotrec did not write; choose another")

    def is_claimed(self) -> bool:
        return self._claim.exists()

    def check(self) -> None:
        """Refuse a folder where publishing would overwrite what plotrec did not write."""
        if self.folder.exists() and not self.folder.is_folder():
            raise InputError(f"out {self.folder}: is a file, not a folder")
        # Tables are listed first, since a run that is publishing just now claims them before it writes them.
        taken = {child.name for child in self.folder.children()} & {*RESULT_TABLES, *LOG_TABLES}
        if self.is_claimed():
            require_known_format(json.loads(self._claim.read_bytes())["format_version"], self.folder)
            # An evaluation or a failed run claims the folder without writing any result table.
            is_publishing = any(file.name.startswith(PUBLISHING) for file in self.private.children())
            taken -= {*RESULT_TABLES} if is_publishing or (self.folder / "releases").exists() else set()
            taken -= ({*LOG_TABLES} - {"rejected"}) | self.later_tables()
        if taken:
            raise self._taken(min(taken))

    def claim(self) -> None:
        if not self.is_claimed():
            self._claim.write_text(json.dumps({"format_version": FORMAT_VERSION}))

    def remove_traces(self, with_folder: bool) -> None:
        """Take away the empty folders that a refused first run made."""
        for folder in [*self.private.children(), self.private, *([self.folder] if with_folder else [])]:
            folder.delete_if_empty()

    def log(self, table: str, *rows: tuple[Any, ...], fence: int | None = None) -> None:
        """Append rows, which start with a run's id."""
        frame = driver_frame(self.folder.spark, rows, LOG_TABLES[table])
        delta.commit(frame, self.folder / table, "append", rows[-1][0], fence)

    def log_rejected(self, run_id: str, rows: DataFrame) -> None:
        self.claim_later("rejected")
        rows = rows.select(F.lit(run_id).alias("run_id"), F.current_timestamp().alias("rejected_at"), "*")
        delta.commit(rows, self.folder / "rejected", "append", run_id)

    def replace_rejected(self, rows: DataFrame) -> int:
        return delta.commit(rows, self.folder / "rejected", "overwrite", "retention")

    def read(self, table: str) -> DataFrame | None:
        own = self.folder / table
        return self.folder.spark.read.format("delta").load(own.uri) if delta.exists(own) else None

    def history(self) -> History:
        if not (table := self.read("releases")):
            return History([])
        rows = table.withColumn("published_at", F.unix_micros("published_at")).select(*Publication._fields).collect()
        start = datetime.fromtimestamp(0, UTC)
        publications = [Publication(run_id, start + timedelta(microseconds=at), *rest) for run_id, at, *rest in rows]
        return History(sorted(publications, key=lambda own: own.published_at))

    def release_folder(self, run_id: str) -> Location:
        return self.private / "releases" / run_id

    def release_ids(self) -> list[str]:
        """Finished or not, oldest first."""
        return [folder.name for folder in (self.private / "releases").children() if RUN_ID.fullmatch(folder.name)]

    def release(self, run_id: str | None) -> Release | None:
        """If it is complete, and still kept."""
        if not run_id or not RUN_ID.fullmatch(run_id) or not (file := self.release_folder(run_id) / MANIFEST).exists():
            return None
        return Release(self.private, Manifest.parse(file.read_bytes()))

    def add_release(self, manifest: Manifest) -> Release:
        self.claim()
        (self.release_folder(manifest.run_id) / MANIFEST).write_text(manifest.as_json())
        return Release(self.private, manifest)
