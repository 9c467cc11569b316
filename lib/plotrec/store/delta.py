"""Writing a Delta table in one commit, on the basic protocol that every Delta reader knows."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from plotrec.spark.driver import driver_frame
from plotrec.spark.files import Location
from plotrec.store.release import LISTS, Release
from plotrec.store.tables import RESULT_TABLES

_BYTES_A_FILE = 48_000_000
_OPTIONS = {
    "delta.enableDeletionVectors": "false",  # some platforms turn them on, which shuts out other readers
    "delta.dataSkippingNumIndexedCols": "1",
    "parquet.block.size": "4000000",  # a look-up reads one row group
}


def commit(rows: DataFrame, table: Location, mode: str, run_id: str) -> int:
    """Returns the table's new version. No other write may be using the rows' session."""
    rows.write.format("delta").mode(mode).options(userMetadata=run_id, **_OPTIONS).save(table.uri)
    return int(rows.sparkSession.conf.get("spark.databricks.delta.lastCommitVersionInSession") or 0)


def public_rows(spark: SparkSession, release: Release, name: str, rows: int) -> DataFrame:
    """A release's table as it is published: a row for each entry, in files that each cover a range of keys."""
    frame = empty = driver_frame(spark, [], RESULT_TABLES[name])
    if rows:
        frame = release.table(name, spark)
        order = [empty.columns[0], *({"space"} & set(empty.columns))]
        files = 1 + release.table_folder(name).size() // _BYTES_A_FILE
        frame = (frame.repartitionByRange(files, order[0]) if files > 1 else frame.coalesce(1)).sortWithinPartitions(
            *order
        )
        if LISTS in frame.columns:
            frame = frame.select(*(column for column in frame.columns if column != LISTS), F.inline(LISTS))
    return frame.select(*empty.columns, F.lit(release.folder.name).alias("run_id"))
