"""Writing a Delta table in one commit, on the basic protocol that every Delta reader knows."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from plotrec.errors import BusyError
from plotrec.spark.driver import driver_frame
from plotrec.spark.files import Location
from plotrec.store.release import Release
from plotrec.store.removed import Removed
from plotrec.store.samples import LISTS
from plotrec.store.tables import RELEASE_TABLES

_BYTES_A_FILE = 48_000_000
_LAST_VERSION = "spark.databricks.delta.lastCommitVersionInSession"
_STATISTICS = "parquet.column.statistics.enabled"
_OPTIONS = {
    "delta.enableDeletionVectors": "false",  # some platforms turn them on, which shuts out other readers
    "delta.dataSkippingNumIndexedCols": "1",
    "parquet.block.size": "4000000",  # a look-up reads one row group
    _STATISTICS: "false",  # they cost an eighth of the time, and only those of the sorted column let a reader skip rows
    "parquet.size.statistics.enabled": "false",
}


def exists(table: Location) -> bool:
    return any(file.name.endswith(".json") for file in (table / "_delta_log").children())


def commit(rows: DataFrame, table: Location, mode: str, run_id: str, fence: int | None = None) -> int:
    """Returns the table's new version. No other write may be using the rows' session.

    The table remembers the highest `fence`, and Delta refuses a lower one inside the commit itself. That stops a
    driver which was paused just after it had checked its lock.
    """
    fenced = {} if fence is None else {"txnAppId": "plotrec", "txnVersion": str(fence)}
    options = _OPTIONS | fenced | {f"{_STATISTICS}#{rows.columns[0]}": "true"}
    rows.sparkSession.conf.unset(_LAST_VERSION)
    rows.write.format("delta").mode(mode).options(userMetadata=run_id, **options).save(table.uri)
    if (version := rows.sparkSession.conf.get(_LAST_VERSION, None)) is None:
        raise BusyError(f"a later run has already written {table}")
    return int(version)


def _a_row_a_user(recommendations: DataFrame, files: int) -> DataFrame:
    entries = F.array_sort(F.collect_list(F.struct("rank", "item_id", "score"))).alias(LISTS)
    lists = recommendations.repartitionByRange(files, "user_id").groupBy("user_id", "run_id").agg(entries)
    columns = (F.col(f"{LISTS}.{name}").alias(f"{name}s") for name in ("item_id", "score"))
    return lists.select("user_id", *columns, "run_id").sortWithinPartitions("user_id")


def _file_count(release: Release, name: str) -> int:
    return 1 + sum(folder.size() for folder in release.table_folders(name)) // _BYTES_A_FILE


def public_rows(spark: SparkSession, release: Release, name: str, removed: Removed | None) -> DataFrame:
    """A release's table as it is published: a row for each entry, in files that each cover a range of keys."""
    if name == "user_lists" and release.manifest.has(name):
        source = "recommendations"
        return _a_row_a_user(public_rows(spark, release, source, removed), _file_count(release, source))
    frame = empty = driver_frame(spark, [], RELEASE_TABLES[name])
    if release.table_folders(name):
        frame, files = release.table(name, spark), _file_count(release, name)
        keys = [empty.columns[0], *({"space"} & set(empty.columns))]

        def in_order(rows: DataFrame, *order: str) -> DataFrame:
            return (rows.repartitionByRange(files, order[0]) if files > 1 else rows.coalesce(1)).sortWithinPartitions(
                *order
            )

        def flat(rows: DataFrame) -> DataFrame:
            return (rows.select("*", F.inline(LISTS)) if LISTS in rows.columns else rows).select(*empty.columns)

        if removed and removed.touches(empty.columns):
            frame = in_order(removed.leave_out(flat(frame)), *keys, *({"rank"} & set(empty.columns)))
        else:
            frame = flat(in_order(frame, *keys))
    return frame.withColumn("run_id", F.lit(release.manifest.run_id))
