"""LIVR's topic model (Cheng, Cui and Yu): LDA over a film's plot, its comments, and its attributes as whole tokens."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from plotrec.arrays import Arrays
from plotrec.spark.workspace import Workspace
from plotrec.text.corpus import Corpus, token_blocks
from plotrec.text.reader import merged
from plotrec.vectors.attributes import LISTED, names_in
from plotrec.vectors.lda import Lda
from plotrec.vectors.space import ItemVectors
from plotrec.vectors.topics import Counts


def _with_attributes(block: Arrays, films: pa.Table) -> Arrays:
    parts = [(np.arange(len(films)), block)]
    for column in (name for name in ("title", *LISTED) if name in films.schema.names):
        rows, names = names_in(films[column])
        terms = pc.binary_join_element_wise(column, pc.replace_substring_regex(names, r"\s+", "_"), ":")
        parts.append((rows, {"terms": terms, "codes": np.arange(len(rows)), "offsets": np.arange(len(rows) + 1)}))
    return merged(parts, len(films))


def _with_details(workspace: Workspace, corpus: Corpus) -> Corpus:
    films = corpus.plots.where(F.col("plot").isNotNull())
    films = films.withColumn(
        "plot", F.concat_ws("\n", *(name for name in ("plot", "comments") if name in films.columns))
    )
    tokens, count = token_blocks(workspace, films.drop("comments"), corpus.options, corpus.reader, _with_attributes)
    return replace(corpus, tokens=tokens, text_count=count)


class FilmLda(Lda):
    reads_details = True

    topics: Counts = 30
    """The number of topics, or a list of numbers to choose from."""
    choose_by: Literal["coherence", "perplexity"] = "perplexity"
    """As for `lda`."""

    def fit(self, workspace: Workspace, corpus: Corpus) -> Arrays:
        own = _with_details(workspace, corpus).with_own_vocabulary(workspace)
        return super().fit(workspace, own) | {"terms": own.vocabulary["terms"]}

    def place_items(self, workspace: Workspace, corpus: Corpus, model: Arrays, ids: pa.Array) -> ItemVectors:
        own = replace(_with_details(workspace, corpus), shipped_vocabulary=workspace.ship({"terms": model["terms"]}))
        return super().place_items(workspace, own, model, ids)
