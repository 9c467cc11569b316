"""One space of all that is known: two items' cosine is a weighted sum of their cosines in the other spaces.

Taste counts for more as an item gains ratings. Whatever length an item lacks goes into a column of its own, so a new
item is compared by content alone, and on equal terms with rated and unrated items.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
from pydantic import Field

from plotrec.kernels.pairs import heaviest_in_rows
from plotrec.options import Options
from plotrec.vectors.attributes import ATTRIBUTES
from plotrec.vectors.axes import principal_axes
from plotrec.vectors.space import DENSE_WIDTH, ItemVectors, lengths

INGREDIENTS = ["word2vec", "tfidf"]
_BROAD_WIDTH, _COMMONEST_GENRES = 96, 64
_ITEMS_AT_ONCE = 32_768

# Broad traits, which most pairs of items share a little, are dense. Names and rare words are searched by index.
_BROAD = {"word2vec": "meaning", "encoder": "encoder", f"{ATTRIBUTES}.genres": "genres", f"{ATTRIBUTES}.year": "year"}
_RARE = {"tfidf": "words"} | {f"{ATTRIBUTES}.{name}": name for name in ("director", "cast", "tags")}


class Hybrid(Options):
    words: float = Field(1.0, gt=0)
    """Weight of shared names and rare words. Only the ratios between the weights matter."""
    meaning: float = Field(0.1, gt=0)
    """Weight of `word2vec`."""
    encoder: float = Field(0.3, gt=0)
    """Weight of `encoder`, if that is one of `vectors.spaces`."""
    genres: float = Field(0.05, gt=0)
    """Weight of shared genres."""
    year: float = Field(0.03, gt=0)
    """Weight of being made at about the same time."""
    director: float = Field(0.05, gt=0)
    """Weight of a shared director."""
    cast: float = Field(0.1, gt=0)
    """Weight of shared cast."""
    tags: float = Field(0.1, gt=0)
    """Weight of shared tags."""
    taste: float = Field(0.4, gt=0)
    """Weight of `als`, between two items with many ratings or views."""
    half_taste_at: float = Field(20, gt=0)
    """The number of ratings or views at which an item's taste counts half."""
    terms: int = Field(100, ge=1)
    """How many of a plot's heaviest TF-IDF terms are kept."""

    def blend(self, content: Mapping[str, ItemVectors], taste: ItemVectors | None, counts: np.ndarray) -> ItemVectors:
        """`counts` has the number of ratings or views of each item of the catalogue."""
        taste = taste if taste and len(taste.items) else None
        weights = {name: getattr(self, own) for name, own in (_BROAD | _RARE).items() if name in content}
        total = sum(weights.values()) + (self.taste if taste else 0)
        scales = {name: np.float32(np.sqrt(weight / total)) for name, weight in weights.items()}
        items = np.unique(np.concatenate([content[name].items for name in weights] + ([taste.items] if taste else [])))
        broad = {name: _commonest_columns(content[name]) for name in weights if name in _BROAD}

        def traits(own: np.ndarray) -> np.ndarray:
            parts = [content[name].unit_rows(own)[:, columns] * scales[name] for name, columns in broad.items()]
            parts = [part.toarray() if scipy.sparse.issparse(part) else part for part in parts]
            return np.hstack([np.zeros((len(own), 0), np.float32), *parts])

        axes = principal_axes(traits(items[:: 1 + len(items) // _ITEMS_AT_ONCE]))[:, :_BROAD_WIDTH].astype(np.float32)

        def rows(own: np.ndarray) -> Any:
            parts = [traits(own) @ axes]
            if taste:
                trust = counts[own] / (counts[own] + self.half_taste_at) * np.sqrt(self.taste / total)
                parts.append(taste.unit_rows(own) * trust[:, None].astype(np.float32))
            parts += [self._heaviest(content[name].unit_rows(own)) * scales[name] for name in weights if name in _RARE]
            shared = scipy.sparse.hstack([scipy.sparse.csr_array(part) for part in parts], format="csr")
            rest = np.sqrt(np.maximum(1 - lengths(shared) ** 2, 0))
            private = scipy.sparse.csr_array((rest, own, np.arange(len(own) + 1)), (len(own), len(counts)))
            return scipy.sparse.hstack([shared, private], format="csr", dtype=np.float32)

        blocks = [rows(items[start : start + _ITEMS_AT_ONCE]) for start in range(0, len(items), _ITEMS_AT_ONCE)]
        width = axes.shape[1] + (taste.vectors.shape[1] if taste else 0)
        return ItemVectors("cosine", items, scipy.sparse.vstack(blocks), {DENSE_WIDTH: np.array([width])})

    def _heaviest(self, rows: Any) -> Any:
        """Each row cut to its heaviest terms, at length 1 again."""
        rows = rows.sorted_indices()
        rows.data *= heaviest_in_rows(rows.indptr.astype(np.int64), rows.data, self.terms)
        rows.eliminate_zeros()
        rows.data /= np.repeat(lengths(rows), np.diff(rows.indptr))
        return rows


def _commonest_columns(space: ItemVectors) -> np.ndarray | slice:
    if not space.is_sparse:
        return slice(None)
    columns, uses = np.unique(space.vectors.indices, return_counts=True)
    return columns[np.argsort(-uses, kind="stable")[:_COMMONEST_GENRES]]
