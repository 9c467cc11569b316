"""A release: one run's manifest, and the stages' results that it names."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from plotrec.spark.files import Location
from plotrec.store.manifest import Manifest


@dataclass(frozen=True)
class Release:
    private: Location
    manifest: Manifest

    def table_folders(self, name: str) -> list[Location]:
        stages = self.manifest.stages.values()
        return [self.private / stage.folder / "tables" / name for stage in stages if stage.tables.get(name)]

    def table(self, name: str, spark: SparkSession) -> DataFrame:
        return spark.read.parquet(*(folder.literal for folder in self.table_folders(name)))

    def user_ids(self, spark: SparkSession) -> DataFrame | None:
        """Of all who rated or viewed something, which every model of ratings has."""
        folders = (self.private / path / "users" for path in self.manifest.models.values())
        return next((spark.read.parquet(own.literal).select("user_id") for own in folders if own.exists()), None)
