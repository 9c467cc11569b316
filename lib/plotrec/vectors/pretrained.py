"""Word vectors from a word2vec or GloVe file."""

import numpy as np
import scipy.sparse
from pydantic import Field

from plotrec.errors import InputError
from plotrec.ingest.word_vectors import read_word_vectors
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus
from plotrec.text.vocabulary import Documents
from plotrec.vectors.words import MeanOfWords


class Pretrained(MeanOfWords):
    extra = "gensim"

    path: str | None = None
    """A file in word2vec's text or binary (`.bin`) format, or GloVe's, perhaps compressed."""
    max_words: int = Field(500_000, ge=1)
    """Read only this many words; such files list the most frequent first."""

    @property
    def outside_path(self) -> str | None:
        return self.path

    def word_vectors(self, workspace: Workspace, corpus: Corpus) -> np.ndarray:
        assert self.path
        words, vectors = read_word_vectors(workspace.spark, self.path, self.max_words)
        terms, tokens = corpus.vocabulary["terms"], corpus.read_words(words)
        as_terms = Documents.from_tokens([tokens], terms).counts(len(terms))
        # A stem takes the mean of its words. By Zipf's law, the nth word in the file is used in proportion to 1 / n.
        uses = (np.diff(tokens["offsets"]) == 1) / np.arange(1, len(words) + 1)
        shares = as_terms.T @ scipy.sparse.diags_array(uses.astype(np.float32))
        if not shares.count_nonzero():
            raise InputError(f"word vectors {self.path}: none of its words is in the plots")
        return shares @ vectors / np.maximum(shares.sum(axis=1), np.float32(1e-30))[:, None]
