"""Sparse TF-IDF vectors over stems, and over runs of them."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pyarrow as pa
import scipy.sparse
from pydantic import Field
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, owners, positions
from plotrec.kernels.documents import document_frequencies
from plotrec.spark.driver import collect_table
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents
from plotrec.vectors.space import TextSpace, lengths

_WORD_BITS = 21  # three words fit one integer


def weighted(counts: scipy.sparse.csr_array, idf: np.ndarray, sublinear: bool) -> scipy.sparse.csr_array:
    """Term counts as TF-IDF rows of length 1, in place."""
    counts.data = (1 + np.log(counts.data) if sublinear else counts.data) * idf[counts.indices]
    counts.data /= np.repeat(lengths(counts), np.diff(counts.indptr))
    return counts


def _runs(documents: Documents, longest: int) -> Iterator[Documents]:
    """For each length from 2 up, every document's runs of that many words, each as one integer."""
    words, owner = documents.words.astype(np.int64) + 1, owners(documents.offsets)
    left, keys = documents.offsets[owner + 1] - np.arange(len(words)), words
    for length in range(2, longest + 1):
        keys = keys << _WORD_BITS | np.roll(words, 1 - length)
        yield Documents(documents.offsets, keys).keeping(left >= length)


class TfIdf(TextSpace):
    metric: Literal["cosine"] = "cosine"
    """How items are compared."""
    longest: int = Field(1, ge=1, le=3)
    """The most stems in a term: 2 adds bigrams, and 3 trigrams too."""
    max_ngrams: int = Field(1_000_000, ge=1)
    """Keep at most this many bigrams and trigrams, those in the most texts."""
    sublinear: bool = True
    """A term used n times counts 1 + log n, not n."""

    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        ngrams, texts = self._common_ngrams(corpus) if self.longest > 1 else np.zeros((2, 0), np.int64)
        return {"ngrams": ngrams, "idf": corpus.idf(np.concatenate([corpus.vocabulary["texts"], texts]))}

    def _common_ngrams(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        vocabulary, longest = corpus.shipped_vocabulary, self.longest

        def count(block: Arrays) -> Iterator[pa.RecordBatch]:
            for offsets, keys in _runs(Documents.from_tokens([block], vocabulary.load()["terms"]), longest):
                encoded = pa.array(keys).dictionary_encode()
                texts = document_frequencies(offsets, encoded.indices.to_numpy(), len(encoded.dictionary))
                yield pa.record_batch({"ngram": encoded.dictionary, "texts": texts})

        counted = (
            corpus.tokens.rows(count, "ngram long, texts long").groupBy("ngram").agg(F.sum("texts").alias("texts"))
        )
        common = counted.where(F.col("texts") >= corpus.options.fewest_texts(corpus.text_count)).orderBy(
            F.desc("texts"), "ngram"
        )
        table = collect_table(common.limit(self.max_ngrams))
        return table["ngram"].to_numpy(), table["texts"].to_numpy()

    def embed(self, model: Arrays, documents: Documents) -> scipy.sparse.csr_array:
        size = len(model["idf"])
        counts = documents.counts(size)
        for offsets, keys in _runs(documents, self.longest):
            found = positions(pa.array(keys), pa.array(model["ngrams"]))
            counts += Documents(offsets, found + size - len(model["ngrams"])).keeping(found >= 0).counts(size)
        return weighted(counts, model["idf"], self.sublinear)


class TfIdfWithNgrams(TfIdf):
    longest: int = Field(3, ge=1, le=3)
    """The most stems in a term."""
