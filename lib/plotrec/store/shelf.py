"""The stored results of stages. Each has a folder of its own, which counts once its record is there."""

import json
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import DataFrame

from plotrec import arrays
from plotrec.arrays import Arrays
from plotrec.spark.files import Location
from plotrec.store.manifest import RUN_ID, StageRecord
from plotrec.store.samples import Inspection
from plotrec.store.tables import FORMAT_VERSION, MODEL_FILE

RECORD = "stage.json"
_FOLDER = "stages"


@dataclass(frozen=True)
class Draft:
    """A stage's result while it is being written."""

    folder: Location
    tables: dict[str, int] = field(default_factory=dict)
    models: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    """JSON values for later stages and nights. `counts`, `metrics` and `lists` go into the summary and to the gate."""

    def add_rows(self, table: str, rows: DataFrame, expected_lists: int = 0) -> int:
        """Compute and store these rows of a table. Returns how many they will be when published."""
        inspection = Inspection(rows, expected_lists)
        inspection.rows.write.parquet((self.folder / "tables" / table).uri)
        self.tables[table] = inspection.published_rows
        if lists := inspection.lists:
            self.facts["lists"] = lists
        if sources := inspection.sources:
            self.facts["sources"] = sources
        return self.tables[table]

    def save(self, name: str, content: Arrays) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            arrays.save(content, file := Path(scratch) / MODEL_FILE)
            (self.folder / name / MODEL_FILE).upload(file)

    def add_model(self, name: str, content: Arrays, users: DataFrame | None = None) -> None:
        self.models.append(name)
        self.save(f"models/{name}", {"format_version": FORMAT_VERSION, **content})
        if users:
            users.write.parquet((self.folder / "models" / name / "users").uri)


@dataclass(frozen=True)
class Stored:
    folder: Location
    record: StageRecord

    def load(self, name: str) -> Arrays:
        with tempfile.TemporaryDirectory() as scratch:  # a mapping outlives its file
            return arrays.load((self.folder / name / MODEL_FILE).local_copy(Path(scratch)))

    def model(self, name: str) -> Arrays:
        return {key: array for key, array in self.load(f"models/{name}").items() if key != "format_version"}

    def table(self, name: str) -> DataFrame:
        return self.folder.spark.read.parquet((self.folder / "tables" / name).literal)


class Place(NamedTuple):
    run_id: str
    stage: str
    identity: str

    @property
    def path(self) -> str:
        return f"{_FOLDER}/{'_'.join([self.run_id, self.identity, self.stage])}"


@dataclass(frozen=True)
class Shelf:
    private: Location

    def places(self) -> list[Place]:
        """Finished or not, oldest first."""
        names = [folder.name.split("_", 2) for folder in (self.private / _FOLDER).children()]
        return [Place(own[0], own[2], own[1]) for own in names if len(own) == 3 and RUN_ID.fullmatch(own[0])]

    def is_finished(self, path: str) -> bool:
        return (self.private / path / RECORD).exists()

    def stored(self, record: StageRecord) -> Stored:
        return Stored(self.private / record.folder, record)

    def read(self, place: Place) -> Stored:
        return self.stored(StageRecord(**json.loads((self.private / place.path / RECORD).read_bytes())))

    def draft(self, place: Place) -> Draft:
        return Draft(self.private / place.path)

    def finish(self, record: StageRecord) -> Stored:
        (self.private / record.folder / RECORD).write_text(json.dumps(asdict(record)))
        return self.stored(record)
