"""The terms that text models know, and documents as numbers into them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, offsets_of, positions
from plotrec.kernels.documents import document_frequencies
from plotrec.spark.blocks import Blocks
from plotrec.spark.driver import collect_table


class Documents(NamedTuple):
    """Document n is `words[offsets[n]:offsets[n + 1]]`."""

    offsets: np.ndarray
    words: np.ndarray

    @classmethod
    def from_tokens(cls, blocks: list[Arrays], terms: pa.Array) -> "Documents":
        """Tokenised texts, less the stems that are not among `terms`."""
        lengths, words = [], []
        for block in blocks:
            numbers = positions(block["terms"], terms)[block["codes"]]
            lengths.append(np.diff(offsets_of(numbers >= 0)[block["offsets"]]))
            words.append(numbers[numbers >= 0])
        return cls(offsets_of(np.concatenate(lengths)), np.concatenate(words))

    def select(self, wanted: np.ndarray) -> "Documents":
        lengths = np.diff(self.offsets)
        return Documents(offsets_of(lengths[wanted]), self.words[np.repeat(wanted, lengths)])


def _term_counts(block: Arrays) -> Iterator[pa.RecordBatch]:
    size = len(block["terms"])
    counts = np.bincount(block["codes"], minlength=size)
    texts = document_frequencies(block["offsets"], block["codes"], size)
    yield pa.record_batch({"term": block["terms"], "count": counts, "texts": texts})


def build_vocabulary(tokens: Blocks, fewest_texts: int, most_texts: int, size: int) -> Arrays:
    """`terms`, most frequent first, with their `counts` and the number of `texts` that each is in."""
    table = collect_table(
        tokens.rows(_term_counts, "term string, count long, texts long")
        .groupBy("term")
        .agg(F.sum("count").alias("count"), F.sum("texts").alias("texts"))
        .where(F.col("texts").between(fewest_texts, most_texts))
        .orderBy(F.desc("count"), "term")
        .limit(size)
    )
    terms = table["term"].combine_chunks()
    return {"terms": terms, "counts": table["count"].to_numpy(), "texts": table["texts"].to_numpy()}
