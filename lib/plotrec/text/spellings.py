"""Showing stems as words."""

import pyarrow as pa
import pyarrow.compute as pc

from plotrec.arrays import Arrays

SPELLINGS = "spellings"
"""The model that has the vocabulary's `terms`, and under this name the commonest spelling of each."""


def spelt(vocabulary: Arrays, model: Arrays) -> pa.Array:
    """A text model's terms, as words where the vocabulary has their spellings."""
    terms = model.get("terms", vocabulary["terms"])
    if SPELLINGS not in vocabulary:
        return terms
    return pc.coalesce(vocabulary[SPELLINGS].take(pc.index_in(terms, value_set=vocabulary["terms"])), terms)
