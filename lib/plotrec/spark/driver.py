"""Small tables to and from the driver."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema


def collect_table(frame: DataFrame) -> pa.Table:
    """Narrow, item-sized rows as one Arrow table."""
    batches = frame._collect_as_arrow()  # type: ignore[operator]  # toArrow needs Spark 4
    return pa.Table.from_batches(batches) if batches else to_arrow_schema(frame.schema).empty_table()


def driver_frame(spark: SparkSession, rows: Sequence[Sequence[Any]], schema: str) -> DataFrame:
    """A few rows as a DataFrame that, unlike createDataFrame's, needs no Python worker."""
    struct = spark.range(1).select(F.from_json(F.lit("{}"), schema)).schema[0].dataType
    names = struct.fieldNames()  # type: ignore[attr-defined]
    text = json.dumps([dict(zip(names, row, strict=True)) for row in rows], default=str)
    parsed = F.from_json(F.lit(text), f"array<{struct.simpleString()}>", {"mode": "FAILFAST"})
    return spark.range(1, numPartitions=1).select(F.inline(parsed))
