"""Leaving out of an earlier release the users and items that the input has lost since."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from plotrec.store.release import Release

_ITEM_COLUMNS = ("item_id", "neighbour_id", "liked_id")


def _gone(spark: SparkSession, earlier: Release, newest: Release, kind: str) -> DataFrame | None:
    before, now = (
        own.user_ids(spark) if kind == "user_id" else own.table("items", spark).select(kind)
        for own in (earlier, newest)
    )
    return before.join(now, kind, "left_anti") if before and now else None


@dataclass(frozen=True)
class Removed:
    earlier: Release
    newest: Release
    counts: dict[str, int]
    """Of `user_id` and `item_id` values."""

    @classmethod
    def between(cls, earlier: Release, newest: Release) -> "Removed":
        gone = {kind: _gone(earlier.private.spark, earlier, newest, kind) for kind in ("user_id", "item_id")}
        return cls(earlier, newest, {kind: ids.count() if ids else 0 for kind, ids in gone.items()})

    def leave_out(self, rows: DataFrame) -> DataFrame:
        """From a table as it is published. Ranks close up."""
        names, kinds = rows.columns, {"user_id": "user_id"} | dict.fromkeys(_ITEM_COLUMNS, "item_id")
        touched = {name: kind for name, kind in kinds.items() if name in names and self.counts[kind]}
        for name, kind in touched.items():
            gone = _gone(rows.sparkSession, self.earlier, self.newest, kind)
            assert gone
            rows = rows.join(gone.toDF(name), name, "left_anti")
        if "rank" in names and "item_id" in touched.values():
            owner = [F.col(name) for name in names[: names.index("rank")]] or [F.lit(0)]
            rows = rows.withColumn("rank", F.row_number().over(Window.partitionBy(*owner).orderBy("rank")))
        return rows.select(*names)

    def touches(self, names: list[str]) -> bool:
        return any(self.counts[kind] for kind in self.counts if kind in names)
