"""A release: one run's tables, models and manifest, in a folder that never changes once the manifest is there."""

import json
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pyspark.sql import DataFrame, Observation, SparkSession
from pyspark.sql import functions as F

from plotrec import arrays
from plotrec.arrays import Arrays
from plotrec.spark.files import Location
from plotrec.store.tables import FORMAT_VERSION, MODEL_FILE, require_known_format

LISTS = "entries"
"""A release keeps a list as one row, with its entries in this column; a published table has a row for each entry."""
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    run_id: str
    settings: dict[str, object]
    input_fingerprints: dict[str, str]
    metrics: dict[str, float]
    models: dict[str, str]
    """Each stored model's path inside the release."""
    table_rows: dict[str, int]
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Release:
    folder: Location

    def is_complete(self) -> bool:
        return (self.folder / _MANIFEST).exists()

    def manifest(self) -> Manifest:
        fields = json.loads((self.folder / _MANIFEST).read_bytes())
        require_known_format(fields["format_version"], self.folder)
        return Manifest(**fields)

    def table_folder(self, name: str) -> Location:
        return self.folder / "tables" / name

    def table(self, name: str, spark: SparkSession) -> DataFrame:
        return spark.read.parquet(self.table_folder(name).literal)


@dataclass(frozen=True)
class Draft(Release):
    """A release that is being written."""

    _table_rows: Counter[str] = field(default_factory=Counter)
    _models: dict[str, str] = field(default_factory=dict)

    def add_rows(self, table: str, rows: DataFrame) -> int:
        """Compute and store these rows of a table. Returns how many they will be when published."""
        observation, size = Observation(), F.size(LISTS) if LISTS in rows.columns else F.lit(1)
        counted = rows.observe(observation, F.sum(size).alias("rows"))
        counted.write.mode("append").parquet(self.table_folder(table).uri)
        count = observation.get.get("rows") or 0
        self._table_rows[table] += count
        return count

    def add_model(self, name: str, content: Arrays, users: DataFrame | None = None) -> None:
        self._models[name] = f"models/{name}"
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch) / MODEL_FILE
            arrays.save({"format_version": FORMAT_VERSION, **content}, file)
            (self.folder / self._models[name] / file.name).upload(file)
        if users:
            users.write.parquet((self.folder / self._models[name] / "users").uri)

    def complete(self, settings: dict[str, object], fingerprints: dict[str, str], metrics: dict[str, float]) -> Release:
        manifest = Manifest(self.folder.name, settings, fingerprints, metrics, self._models, self._table_rows)
        (self.folder / _MANIFEST).write_text(json.dumps(vars(manifest), indent=2))
        return Release(self.folder)
