"""Running Python on executors: Arrow batches in, Arrow batches out."""

import gc
import sys
import zipimport
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession

from plotrec.errors import PlotrecError

Batches = Iterator[pa.RecordBatch]
_BYTES_A_BATCH = "spark.sql.execution.arrow.maxBytesPerBatch"


@cache
def _source_digest() -> int:
    return zlib.crc32(b"".join(sorted(file.read_bytes() for file in Path(__file__).parents[1].rglob("*.py"))))


def _shorten_next_task() -> None:
    """Take two fixed costs out of a reused worker, which together are most of an empty stage's time."""
    # Before each task PySpark has every cached zip importer read its archive's index again.
    for path, finder in list(sys.path_importer_cache.items()):
        if isinstance(finder, zipimport.zipimporter):
            del sys.path_importer_cache[path]
    # After each task it collects garbage, walking all of numba and pandas.
    if not gc.get_freeze_count():
        gc.freeze()


def run_tasks(frame: DataFrame, task: Callable[[int, Batches], Iterable[pa.RecordBatch]], schema: str) -> DataFrame:
    """Call `task(partition number, batches)` once for each partition, empty ones too."""
    drivers_source = None if frame.sparkSession.sparkContext._jsc.sc().isLocal() else _source_digest()

    def run(batches: Iterable[pa.RecordBatch]) -> Batches:
        if drivers_source is not None and drivers_source != _source_digest():
            raise PlotrecError("the executors' plotrec differs from the driver's: run `make pack`, or install it again")
        context = TaskContext.get()
        assert context
        batches = iter(batches)
        yield from task(context.partitionId(), batches)
        deque(batches, maxlen=0)  # a worker that leaves input unread is not reused
        _shorten_next_task()
        pa.default_memory_pool().release_unused()

    return frame.mapInArrow(run, schema)


@contextmanager
def small_rows(spark: SparkSession) -> Iterator[None]:
    """For jobs that send Python only small rows. Spark 4 otherwise measures the whole batch after adding each one."""
    before = spark.conf.get(_BYTES_A_BATCH, None)
    spark.conf.set(_BYTES_A_BATCH, str(2**31 - 1))
    try:
        yield
    finally:
        spark.conf.unset(_BYTES_A_BATCH) if before is None else spark.conf.set(_BYTES_A_BATCH, before)


def run_numbered(
    spark: SparkSession, count: int, task: Callable[[int], Iterable[pa.RecordBatch]], schema: str
) -> DataFrame:
    """Call `task(0)` to `task(count - 1)`, each as a Spark task of its own."""

    def run(_: int, batches: Batches) -> Batches:  # a union would shift the partitions' own numbers
        for batch in batches:
            for number in batch["id"].to_pylist():
                yield from task(number)

    return run_tasks(spark.range(count, numPartitions=count), run, schema)
