"""The inputs and the Spark session that benchmarks share, each made when it is first needed."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import pyarrow as pa
import pyspark
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from full_size import CACHE, whole_input
from harness import Timed, timed
from plotrec.arrays import Arrays
from plotrec.spark.driver import collect_table
from plotrec.spark.files import Location
from plotrec.spark.session import start_session
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus, tokenise
from plotrec.text.options import TextOptions
from plotrec.vectors.space import ItemVectors, TextSpace
from plotrec.vectors.word2vec import Word2Vec

# The defaults for a large corpus, spelt out so that gensim can be given the same.
SKIP_GRAM = Word2Vec(epochs=3, learning_rate=0.025)
CBOW = Word2Vec(epochs=3, learning_rate=0.05, method="cbow")
SMALLEST = 0.01


@dataclass(frozen=True, eq=False)
class Material:
    scratch: Path
    data: Path
    fraction: float
    """Of each input's full size."""
    page: Path
    reuse: bool

    @cached_property
    def workspace(self) -> Workspace:
        room = {"spark.driver.memory": "8g"}  # for MLlib
        spark = start_session(room, None, CACHE / "spark.log", nlp=pyspark.__version__.startswith("3."))
        return Workspace(spark, Location.of(spark, str(self.scratch / "work")))

    @cached_property
    def tenth(self) -> "Material":
        return replace(self, fraction=max(self.fraction / 10, SMALLEST))

    @cached_property
    def job_input(self) -> Path:
        return whole_input(self.data, self.fraction)

    @cached_property
    def job_plots(self) -> DataFrame:
        return self.workspace.spark.read.parquet(str(self.job_input / "items.parquet")).select("item_id", "plot")

    @cached_property
    def plots(self) -> DataFrame:
        """The real ones alone."""
        plots = self.workspace.spark.read.parquet(str(self.data / "plots-en")).select("item_id", "plot")
        return plots.where(F.pmod(F.xxhash64("item_id"), F.lit(1000)) < 1000 * self.fraction)

    @cached_property
    def ids(self) -> pa.Array:
        return sorted_ids(self.plots)

    @cached_property
    def corpus(self) -> Corpus:
        return tokenise(self.workspace, self.plots, TextOptions())

    @cache  # noqa: B019  # a Material lasts as long as the process
    def trained(self, space: TextSpace) -> Timed[tuple[Arrays, ItemVectors]]:
        return vectors_stage(self.workspace, space, self.corpus, self.ids)


def sorted_ids(plots: DataFrame) -> pa.Array:
    return collect_table(plots.select("item_id"))["item_id"].combine_chunks().sort()


def vectors_stage(
    workspace: Workspace, space: TextSpace, corpus: Corpus, ids: pa.Array
) -> Timed[tuple[Arrays, ItemVectors]]:
    """The model, and every item's vector."""

    def train() -> tuple[Arrays, ItemVectors]:
        model = space.fit(workspace, corpus)
        return model, space.place_items(workspace, corpus, model, ids)

    return timed(train)
