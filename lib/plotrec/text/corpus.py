"""The tokens stage: every plot as stems, in blocks, and the vocabulary over them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Observation
from pyspark.sql import functions as F

from plotrec.arrays import Arrays
from plotrec.ingest.names import PLOT_LANGUAGE
from plotrec.spark.blocks import Blocks
from plotrec.spark.rounds import Rounds, Shard, train
from plotrec.spark.workspace import Shipped, Workspace
from plotrec.text.options import TextOptions
from plotrec.text.reader import Reader
from plotrec.text.vocabulary import Documents, build_vocabulary

_SMALLEST_SHARD_BYTES, _LARGEST_BLOCK_BYTES = 500_000, 32_000_000
MOST_SHARDS = 8  # word vectors lose a little quality with each further replica
_NEVER_TOO_COMMON = 20  # in a handful of texts, a share says nothing about a word


@dataclass(frozen=True)
class Corpus:
    tokens: Blocks
    """What the reader returns, and `item_ids`, which is null for a text that is only there to train on."""
    text_count: int
    options: TextOptions
    reader: Reader
    vocabulary: Arrays
    shipped_vocabulary: Shipped
    plots: DataFrame
    """The items' rows, as given."""
    fitted: dict[str, Arrays] = field(default_factory=dict)
    """The models that other spaces build on."""

    @property
    def token_count(self) -> int:
        return int(self.vocabulary["counts"].sum())

    def with_own_vocabulary(self, workspace: Workspace) -> "Corpus":
        vocabulary = _vocabulary(self.tokens, self.text_count, self.options)
        return replace(self, vocabulary=vocabulary, shipped_vocabulary=workspace.ship(vocabulary))

    def read_words(self, words: list[str]) -> Arrays:
        """Each as a text in the first language."""
        reader = self.reader
        if engine := self.options.start_engine(self.plots.sparkSession, reader):
            words, reader = engine.rewritten(words), engine.remainder(reader)
        return reader.tokenisers[0](pa.array(words, pa.string()))

    def known_tokens(self) -> tuple[int, int]:
        """How many of the tokens are in the vocabulary, and how many there are."""
        vocabulary = self.shipped_vocabulary

        def count(block: Arrays) -> list[pa.RecordBatch]:
            known = len(Documents.from_tokens([block], vocabulary.load()["terms"]).words)
            return [pa.record_batch({"known": [known], "all": [len(block["codes"])]})]

        rows = self.tokens.rows(count, "known long, all long").collect()
        return sum(row[0] for row in rows), sum(row[1] for row in rows)

    def idf(self, texts: np.ndarray) -> np.ndarray:
        """The inverse document frequency of terms that are in this many texts; above 0 even if that is all of them."""
        return np.log((1 + self.text_count) / texts).astype(np.float32)

    def train(
        self, workspace: Workspace, trainer: Callable[[Shard, Documents, Arrays], Rounds], shards: int | None = None
    ) -> Arrays:
        """Run `trainer(shard, its documents, the vocabulary)` in rounds, and return its shared result."""
        shipped, layout = self.shipped_vocabulary, self.tokens.layout

        def start(shard: Shard) -> Rounds:
            vocabulary = shipped.load()
            return trainer(shard, Documents.from_tokens(shard.blocks, vocabulary["terms"]), vocabulary)

        return train(workspace, Blocks(self.tokens.frame, replace(layout, shards=shards or layout.shards)), start)[0]


def _vocabulary(tokens: Blocks, text_count: int, options: TextOptions) -> Arrays:
    most_texts = max(int(options.max_share * text_count), _NEVER_TOO_COMMON)
    return build_vocabulary(tokens, options.fewest_texts(text_count), most_texts, options.max_terms)


def plain_texts(items: DataFrame) -> DataFrame:
    return items.select(*(name for name in ("item_id", "plot", PLOT_LANGUAGE) if name in items.columns))


def _totals() -> list[Column]:
    return [F.count("plot").alias("count"), F.sum(F.octet_length("plot")).alias("size")]


def token_blocks(
    workspace: Workspace, texts: DataFrame, options: TextOptions, reader: Reader,
    extend: Callable[[Arrays, pa.Table], Arrays] = lambda block, _: block, totals: dict[str, int] | None = None,
) -> tuple[Blocks, int]:  # fmt: skip
    """With the number of texts. `extend` may add tokens from their other columns."""
    texts = texts.where(F.col("plot").isNotNull())
    totals = totals or texts.agg(*_totals()).collect()[0].asDict()
    layout = workspace.layout(totals["size"] or 0, _SMALLEST_SHARD_BYTES, _LARGEST_BLOCK_BYTES, MOST_SHARDS)
    # Files are often sorted by source or date, which gradient descent would learn as drift.
    texts = texts.withColumn("shuffle", F.xxhash64("item_id", "plot"))
    if engine := options.start_engine(workspace.spark, reader):
        texts, reader = engine.rewrite(texts.repartition(workspace.cores, "shuffle")), engine.remainder(reader)

    def pack(table: pa.Table) -> Arrays:
        table = table.sort_by([("shuffle", "ascending"), ("item_id", "ascending")])
        named = table[PLOT_LANGUAGE].combine_chunks() if PLOT_LANGUAGE in table.schema.names else None
        return extend(reader(table["plot"].combine_chunks(), named), table) | {
            "item_ids": table["item_id"].combine_chunks()
        }

    return Blocks.pack(texts, F.col("shuffle"), layout, pack).kept(workspace), totals["count"]


def tokenise(workspace: Workspace, items: DataFrame, options: TextOptions, extra: DataFrame | None = None) -> Corpus:
    """`items` has `item_id` and `plot`, and `extra` has more of `plot`."""
    texts = plain_texts(items).unionByName(extra, allowMissingColumns=True) if extra else plain_texts(items)
    reader = options.reader(texts.observe(seen := Observation(), *_totals()))  # detection reads all texts anyway
    tokens, count = token_blocks(workspace, texts, options, reader, totals=None if options.language else seen.get)
    vocabulary = _vocabulary(tokens, count, options)
    return Corpus(tokens, count, options, reader, vocabulary, workspace.ship(vocabulary), items)
