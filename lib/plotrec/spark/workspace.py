"""What the stages of one run share: the session, scratch space, and the way to reach executors."""

import uuid
from dataclasses import dataclass, field
from pathlib import Path

from pyspark import SparkFiles
from pyspark.sql import DataFrame, SparkSession

from plotrec import arrays
from plotrec.arrays import Arrays
from plotrec.progress import Progress
from plotrec.spark.files import Location
from plotrec.spark.slots import slots_of

_MOST_SHARDS = 64


@dataclass(frozen=True)
class Shipped:
    """Arrays that Spark has copied to each executor's disk. Tasks map them, so a machine holds them once."""

    name: str

    def load(self) -> Arrays:
        return arrays.load(Path(SparkFiles.get(self.name)))


@dataclass(frozen=True)
class Layout:
    """How data is cut up: a block is what a task holds at once, and block n belongs to training shard n % shards."""

    blocks: int
    shards: int

    def holding(self, size: int, largest_block: int) -> "Layout":
        """With each block cut into as many as it takes."""
        return Layout(self.blocks * max(1, -(-size // (self.blocks * largest_block))), self.shards)


def shards_for(size: int, smallest_shard: int, cores: int, most_shards: int = _MOST_SHARDS) -> int:
    return max(1, min(size // smallest_shard, cores, most_shards))


@dataclass(frozen=True)
class Workspace:
    spark: SparkSession
    folder: Location
    seed: int = 0
    shards: int | None = None
    port: int = 0
    progress: Progress = field(default_factory=Progress)
    has_disk: bool = True
    """Without it, rows are kept on the executors, and nothing is written to `folder`."""

    @property
    def cores(self) -> int:
        """How many tasks run at once. The first call waits for executors to register."""
        return slots_of(self.spark.sparkContext).granted()

    def layout(self, size: int, smallest_shard: int, largest_block: int, most_shards: int = _MOST_SHARDS) -> Layout:
        shards = self.shards or shards_for(size, smallest_shard, self.cores, most_shards)
        return Layout(shards, shards).holding(size, largest_block)

    def write(self, frame: DataFrame, **options: str) -> Location:
        """Compute the rows now, into a new folder of Parquet files."""
        folder = self.folder / uuid.uuid4().hex
        frame.write.options(**options).parquet(folder.uri)
        return folder

    def keep(self, frame: DataFrame, **options: str) -> DataFrame:
        """The same rows, from where losing an executor cannot lose them."""
        if not self.has_disk:
            return frame.localCheckpoint()
        return self.spark.read.schema(frame.schema).parquet(self.write(frame, **options).literal)

    def ship(self, content: Arrays) -> Shipped:
        # Spark serves the file to any later executor too, so it goes in the folder that lasts as long as the session.
        path = Path(self.spark.sparkContext._temp_dir) / f"{uuid.uuid4().hex}.arrow"
        arrays.save(content, path)
        self.spark.sparkContext.addFile(path.as_uri())
        return Shipped(path.name)
