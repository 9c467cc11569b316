"""The inputs that benchmarks share, each made when it is first needed."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from harness import Timed, timed
from plotrec.arrays import Arrays
from plotrec.spark.driver import collect_table
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus, TextOptions, tokenise
from plotrec.vectors.space import ItemVectors, TextSpace
from plotrec.vectors.word2vec import Word2Vec

# The defaults for a large corpus, spelt out so that gensim can be given the same.
SKIP_GRAM = Word2Vec(epochs=3, learning_rate=0.025)
CBOW = Word2Vec(epochs=3, learning_rate=0.05, method="cbow")


@dataclass(frozen=True, eq=False)
class Material:
    workspace: Workspace
    scratch: Path
    data: Path
    fraction: float
    """Of each input's full size."""
    environment: dict[str, str]
    """For commands: as it was before this process started Spark."""

    @cached_property
    def plots(self) -> DataFrame:
        plots = self.workspace.spark.read.parquet(str(self.data / "plots-en")).select("item_id", "plot")
        return plots.where(F.pmod(F.xxhash64("item_id"), F.lit(1000)) < 1000 * self.fraction)

    @cached_property
    def ids(self) -> pa.Array:
        return collect_table(self.plots.select("item_id"))["item_id"].combine_chunks().sort()

    @cached_property
    def corpus(self) -> Corpus:
        return tokenise(self.workspace, self.plots, TextOptions())

    @cache  # noqa: B019  # there is one Material, and it lasts as long as the process
    def trained(self, space: TextSpace, shards: int | None) -> Timed[tuple[Arrays, ItemVectors]]:
        """The work of a `vectors` stage: the model, and every item's vector."""
        workspace, ids = replace(self.workspace, shards=shards), self.ids
        corpus = tokenise(workspace, self.plots, TextOptions()) if shards else self.corpus

        def train() -> tuple[Arrays, ItemVectors]:
            model = space.fit(workspace, corpus)
            return model, space.place_items(workspace, corpus, model, ids)

        return timed(train)
