"""Output to a catalog schema: the tables live in a folder under the schema's own, and are registered by name."""

from collections.abc import Iterable

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from plotrec.errors import InputError
from plotrec.spark.files import Location
from plotrec.store import delta
from plotrec.store.tables import SCHEMA_PREFIX


def _quoted(*names: str) -> str:
    return ".".join(f"`{name.replace('`', '``')}`" for name in names)


def _schema(out: str) -> list[str]:
    return out.removeprefix(SCHEMA_PREFIX).split(".")


def _location(spark: SparkSession, command: str) -> Location | None:
    rows = spark.sql(command).collect()
    return next((Location.of(spark, row[1]) for row in reversed(rows) if row[0] == "Location" and row[1]), None)


def folder_of(spark: SparkSession, out: str) -> Location:
    if not out.startswith(SCHEMA_PREFIX):
        return Location.of(spark, out)
    try:
        location = _location(spark, f"DESCRIBE SCHEMA {_quoted(*_schema(out))}")
    except PySparkException:
        raise InputError(f"out {out}: Spark's catalog has no such schema; create it first") from None
    if not location:
        raise InputError(f"out {out}: the schema has no location; give it one")
    return location / "plotrec"


def unregistered(folder: Location, out: str, tables: Iterable[str]) -> list[str]:
    """Those that the schema lacks. One of the same name that is stored elsewhere is refused."""
    if not out.startswith(SCHEMA_PREFIX):
        return []
    schema, tables = _schema(out), list(tables)
    known = {row[1] for row in folder.spark.sql(f"SHOW TABLES IN {_quoted(*schema)}").collect() if not row[2]}
    for name in (name for name in tables if name in known):
        if _location(folder.spark, f"DESCRIBE EXTENDED {_quoted(*schema, name)}") != folder / name:
            raise InputError(f"out {out}: already has {name!r}, which plotrec did not write; choose another")
    return [name for name in tables if name not in known]


def register(folder: Location, out: str, tables: Iterable[str]) -> None:
    for name in unregistered(folder, out, tables):
        if delta.exists(folder / name):
            folder.spark.catalog.createTable(_quoted(*_schema(out), name), (folder / name).uri, "delta")
