"""The tokens stage: every plot as stems, in blocks, and the vocabulary over them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import Stemmer
from pydantic import Field, field_validator
from pyspark.errors import IllegalArgumentException
from pyspark.ml.feature import StopWordsRemover
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import Arrays
from plotrec.options import Options
from plotrec.spark.blocks import Blocks
from plotrec.spark.rounds import Rounds, Shard, train
from plotrec.spark.workspace import Shipped, Workspace
from plotrec.text.tokens import Tokeniser
from plotrec.text.vocabulary import Documents, build_vocabulary

_SMALLEST_SHARD_BYTES, _LARGEST_BLOCK_BYTES = 500_000, 32_000_000
MOST_SHARDS = 8  # word vectors lose a little quality with each further replica
_NEVER_TOO_COMMON = 20  # in a handful of texts, a share says nothing about a word


class TextOptions(Options):
    language: str = "english"
    """The Snowball stemmer to use, and its stop words where Spark has a list for the language."""
    stem: bool = True
    """Reduce words to their stems."""
    stop_words: list[str] = []
    """Words to drop besides the language's own."""
    min_texts: int = Field(2, ge=1)
    """Drop stems that are in fewer texts than this."""
    min_share: float = Field(0, ge=0, lt=1)
    """Drop stems that are in less than this share of the texts."""
    max_share: float = Field(0.5, gt=0, le=1)
    """Drop stems that are in more than this share of the texts, and in more than 20 of them."""
    max_terms: int = Field(200_000, ge=1, le=2_000_000)
    """Keep at most this many stems, the most frequent."""

    @field_validator("language")
    @classmethod
    def _has_stemmer(cls, language: str) -> str:
        if language not in Stemmer.algorithms():
            raise ValueError(f"choose from {', '.join(Stemmer.algorithms())}")
        return language

    def tokeniser(self) -> Tokeniser:
        try:
            usual = StopWordsRemover.loadDefaultStopWords(self.language)
        except IllegalArgumentException:  # Spark has lists for fewer languages than Snowball has stemmers
            usual = []
        return Tokeniser(self.language, (*usual, *(word.lower() for word in self.stop_words)), self.stem)


@dataclass(frozen=True)
class Corpus:
    tokens: Blocks
    """What `Tokeniser` returns, and `item_ids`, which is null for a text that is only there to train on."""
    text_count: int
    fewest_texts: int
    """That a term has to be in."""
    tokeniser: Tokeniser
    vocabulary: Arrays
    shipped_vocabulary: Shipped
    plots: DataFrame
    """The items' `item_id` and `plot`, as given."""
    fitted: dict[str, Arrays] = field(default_factory=dict)
    """The models that other spaces build on."""

    @property
    def token_count(self) -> int:
        return int(self.vocabulary["counts"].sum())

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


def token_blocks(workspace: Workspace, texts: DataFrame, tokeniser: Tokeniser) -> tuple[Blocks, int]:
    """From `item_id` and `plot`; with the number of texts."""
    texts = texts.where(F.col("plot").isNotNull())
    count, size = texts.agg(F.count("*"), F.sum(F.octet_length("plot"))).collect()[0]
    layout = workspace.layout(size or 0, _SMALLEST_SHARD_BYTES, _LARGEST_BLOCK_BYTES, MOST_SHARDS)

    def pack(table: pa.Table) -> Arrays:
        table = table.sort_by([("shuffle", "ascending"), ("item_id", "ascending")])
        return tokeniser(table["plot"].combine_chunks()) | {"item_ids": table["item_id"].combine_chunks()}

    # Files are often sorted by source or date, which gradient descent would learn as drift.
    shuffled = texts.withColumn("shuffle", F.xxhash64("item_id", "plot"))
    return Blocks.pack(shuffled, F.col("shuffle"), layout, pack).kept(workspace), count


def tokenise(workspace: Workspace, items: DataFrame, options: TextOptions, extra: DataFrame | None = None) -> Corpus:
    """`items` has `item_id` and `plot`, and `extra` has more of `plot`."""
    plots, tokeniser = items.select("item_id", "plot"), options.tokeniser()
    tokens, count = token_blocks(
        workspace, plots.unionByName(extra, allowMissingColumns=True) if extra else plots, tokeniser
    )
    most_texts = max(int(options.max_share * count), _NEVER_TOO_COMMON)
    fewest_texts = max(math.ceil(options.min_share * count), options.min_texts)
    vocabulary = build_vocabulary(tokens, fewest_texts, most_texts, options.max_terms)
    return Corpus(tokens, count, fewest_texts, tokeniser, vocabulary, workspace.ship(vocabulary), plots)
