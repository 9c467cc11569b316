"""Rows packed into blocks of arrays. Spark moves a block as one binary value."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import to_arrow_schema

from plotrec import arrays
from plotrec.arrays import Arrays
from plotrec.spark.files import Location
from plotrec.spark.tasks import Batches, run_tasks
from plotrec.spark.workspace import Layout, Workspace

SCHEMA = "block int, data binary"
_FILE_OPTIONS = {
    "maxRecordsPerFile": "1",
    "compression": "none",
    "parquet.enable.dictionary": "false",
    "parquet.column.statistics.enabled": "false",
}


def block_row(number: int, content: Arrays) -> pa.RecordBatch:
    data = arrays.encode(content)
    offsets = pa.array([0, data.size], pa.int32()).buffers()[1]
    column = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, data])
    return pa.record_batch({"block": pa.array([number], pa.int32()), "data": column})


def read_blocks(batches: Batches) -> Iterator[tuple[int, Arrays]]:
    for batch in batches:
        for number, data in zip(batch["block"].to_pylist(), batch["data"], strict=True):
            yield number, arrays.decode(data.as_buffer())


def route(frame: DataFrame, partition: Column, partitions: int) -> DataFrame:
    """Send each row to exactly the partition named, by finding a key that Spark hashes there."""
    keys = F.sequence(F.lit(0), F.lit(40 * partitions))
    key = F.filter(keys, lambda key: F.pmod(F.hash(key), F.lit(partitions)) == partition)[0]
    return frame.repartition(partitions, key)


@dataclass(frozen=True)
class Blocks:
    frame: DataFrame
    layout: Layout
    folder: Location | None = None
    """Where they are, once they are kept."""

    @classmethod
    def stored(cls, folder: Location, layout: Layout) -> "Blocks":
        return cls(folder.spark.read.schema(SCHEMA).parquet(folder.literal), layout, folder)

    @classmethod
    def pack(cls, rows: DataFrame, key: Column, layout: Layout, pack: Callable[[pa.Table], Arrays]) -> "Blocks":
        """One block for each hash bucket of `key`. Rows arrive in no set order."""
        schema = to_arrow_schema(rows.schema)

        def task(number: int, batches: Batches) -> Batches:
            parts = list(batches)
            yield block_row(number, pack(pa.Table.from_batches(parts) if parts else schema.empty_table()))

        return cls(run_tasks(rows.repartition(layout.blocks, key), task, SCHEMA), layout)

    def kept(self, workspace: Workspace) -> "Blocks":
        if not workspace.has_disk:
            return Blocks(workspace.keep(self.frame), self.layout)
        return Blocks.stored(workspace.write(self.frame, **_FILE_OPTIONS), self.layout)

    def map(self, change: Callable[[Arrays], Arrays]) -> "Blocks":
        def task(_: int, batches: Batches) -> Batches:
            return (block_row(number, change(block)) for number, block in read_blocks(batches))

        return Blocks(run_tasks(self.frame, task, SCHEMA), self.layout)

    def split(self, layout: Layout, cut: Callable[[Arrays], Iterable[Arrays]]) -> "Blocks":
        """Each block as its hash buckets in a finer layout, which `cut` gives in order. Nothing is shuffled."""
        step = self.layout.blocks

        def task(_: int, batches: Batches) -> Batches:
            for number, block in read_blocks(batches):
                yield from map(block_row, range(number, layout.blocks, step), cut(block))

        return Blocks(run_tasks(self.frame, task, SCHEMA), layout)

    def beside(self, rows: DataFrame, key: Column, pack: Callable[[pa.Table], Arrays]) -> "Blocks":
        """Each block with further arrays, packed from the rows that `key` sends to it. Their names must be new."""

        def task(_: int, batches: Batches) -> Batches:
            merged: dict[int, Arrays] = defaultdict(dict)
            for number, block in read_blocks(batches):
                merged[number].update(block)
            return (block_row(number, block) for number, block in merged.items())

        # Packing numbers a block by its task, and in a union only the first side's tasks count from 0.
        both = Blocks.pack(rows, key, self.layout, pack).frame.union(self.frame)
        together = route(both, F.col("block"), self.layout.blocks)
        return Blocks(run_tasks(together, task, SCHEMA), self.layout)

    def rows(self, unpack: Callable[[Arrays], Iterable[pa.RecordBatch]], schema: str) -> DataFrame:
        def task(_: int, batches: Batches) -> Batches:
            for _, block in read_blocks(batches):
                yield from unpack(block)

        return run_tasks(self.frame, task, schema)

    def collect(self, workspace: Workspace) -> Iterator[Arrays]:
        """Compute the blocks everywhere, then read their files. The driver's JVM would copy each several times."""
        folder = workspace.write(self.frame, **_FILE_OPTIONS)
        for file in (own for own in folder.children() if own.name.endswith(".parquet")):
            with TemporaryDirectory() as scratch, pa.memory_map(str(file.local_copy(Path(scratch)))) as source:
                batches = pq.ParquetFile(source).read().to_batches()
            yield from (block for _, block in read_blocks(iter(batches)))
        folder.delete()
