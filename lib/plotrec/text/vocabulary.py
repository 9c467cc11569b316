"""The terms that text models know, and documents as numbers into them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, offsets_of, positions
from plotrec.kernels.documents import document_frequencies
from plotrec.spark.blocks import Blocks
from plotrec.spark.driver import collect_table

_NOISE_TABLE = 1 << 20


class Documents(NamedTuple):
    """Document n is `words[offsets[n]:offsets[n + 1]]`."""

    offsets: np.ndarray
    words: np.ndarray

    @classmethod
    def from_tokens(cls, blocks: list[Arrays], terms: pa.Array) -> "Documents":
        """Tokenised texts, less the stems that are not among `terms`."""
        parts = []
        for block in blocks:
            numbers = positions(block["terms"], terms)[block["codes"]]
            parts.append(cls(block["offsets"], numbers).keeping(numbers >= 0))
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        return cls(offsets_of(lengths), np.concatenate([part.words for part in parts]))

    def select(self, wanted: np.ndarray) -> "Documents":
        lengths = np.diff(self.offsets)
        return Documents(offsets_of(lengths[wanted]), self.words[np.repeat(wanted, lengths)])

    def keeping(self, wanted: np.ndarray) -> "Documents":
        """Every document, with only the words at these positions."""
        return Documents(offsets_of(wanted)[self.offsets], self.words[wanted])

    def counts(self, size: int) -> scipy.sparse.csr_array:
        """How often each document has each of `size` words."""
        parts = np.ones(len(self.words), np.float32), self.words, self.offsets
        matrix = scipy.sparse.csr_array(parts, (len(self.offsets) - 1, size), copy=True)
        matrix.sum_duplicates()
        return matrix


def noise_table(counts: np.ndarray) -> np.ndarray:
    """Words in proportion to count ** 0.75, from which to draw negatives uniformly."""
    shares = np.cumsum(counts**0.75) / (counts**0.75).sum()
    return np.searchsorted(shares, (np.arange(_NOISE_TABLE) + 0.5) / _NOISE_TABLE).astype(np.int32)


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
