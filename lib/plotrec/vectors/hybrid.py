"""One space of all that is known: two items' cosine is a weighted sum of their cosines in the other spaces.

Taste counts for more as an item gains ratings. Whatever length an item lacks goes into a column of its own, so a new
item is compared by content alone, and on equal terms with rated and unrated items.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse
from pydantic import Field

from plotrec.arrays import Arrays, row_digests, slices
from plotrec.kernels.pairs import heaviest_in_rows
from plotrec.options import Options
from plotrec.vectors.attributes import ATTRIBUTES
from plotrec.vectors.axes import principal_axes, rotate
from plotrec.vectors.space import COLUMN_KEYS, DENSE_WIDTH, DIGESTS, IS_SETTLED, ItemVectors, lengths

INGREDIENTS = ["word2vec", "tfidf"]
_BROAD_WIDTH, _COMMONEST_GENRES = 96, 64
_ITEMS_AT_ONCE = 32_768
_BASIS, _AXES = "basis.", "basis.axes"
_MIXER = np.uint64(0x9E3779B97F4A7C15)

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

    def blend(
        self, content: Mapping[str, ItemVectors], taste: ItemVectors | None, counts: np.ndarray,
        basis: Arrays | None = None,
    ) -> ItemVectors:  # fmt: skip
        """`counts` has the number of ratings or views of each item of the catalogue.

        With the `basis_of` an earlier blend, an item's content keeps its place however the others have changed.
        """
        taste = taste if taste and len(taste.items) else None
        weights = {name: getattr(self, own) for name, own in (_BROAD | _RARE).items() if name in content}
        total = sum(weights.values()) + (self.taste if taste else 0)
        scales = {name: np.float32(np.sqrt(weight / total)) for name, weight in weights.items()}
        items = np.unique(np.concatenate([content[name].items for name in weights] + ([taste.items] if taste else [])))
        broad, rare = ([name for name in weights if name in kind] for kind in (_BROAD, _RARE))
        basis = basis or {f"{_BASIS}{name}": _commonest(content[name]) for name in broad if content[name].is_sparse}

        def traits(own: np.ndarray) -> np.ndarray:
            parts = [_dense_rows(content[name], own, basis.get(f"{_BASIS}{name}")) * scales[name] for name in broad]
            return np.hstack([np.zeros((len(own), 0), np.float32), *parts])

        if _AXES not in basis:
            basis[_AXES] = principal_axes(traits(items[:: 1 + len(items) // _ITEMS_AT_ONCE]))[:, :_BROAD_WIDTH].copy()

        def rows(own: np.ndarray) -> tuple[Any, np.ndarray]:
            parts = [rotate(traits(own), basis[_AXES])]
            parts += [self._heaviest(content[name].unit_rows(own)) * scales[name] for name in rare]
            keys, digests = (
                [None, *(content[name].parts.get(COLUMN_KEYS) for name in rare)],
                np.zeros(len(own), np.uint64),
            )
            for part, own_keys in zip(parts, keys, strict=True):
                digests = digests * _MIXER + row_digests(part, own_keys)
            if taste:
                trust = counts[own] / (counts[own] + self.half_taste_at) * np.sqrt(self.taste / total)
                parts.insert(1, taste.unit_rows(own) * trust[:, None].astype(np.float32))
            shared = scipy.sparse.hstack([scipy.sparse.csr_array(part) for part in parts], format="csr")
            rest = np.sqrt(np.maximum(1 - lengths(shared) ** 2, 0))
            private = scipy.sparse.csr_array((rest, own, np.arange(len(own) + 1)), (len(own), len(counts)))
            return scipy.sparse.hstack([shared, private], format="csr", dtype=np.float32), digests

        blocks, digests = zip(*(rows(items[part]) for part in slices(len(items), _ITEMS_AT_ONCE)), strict=True)
        width = basis[_AXES].shape[1] + (taste.vectors.shape[1] if taste else 0)
        # Taste changes every night, but only counts between two items that both have it.
        is_settled = ~np.isin(items, taste.items if taste else [])
        parts = {
            DENSE_WIDTH: np.array([width]),
            DIGESTS: np.concatenate(digests) + np.uint64(width),
            IS_SETTLED: is_settled,
        }
        return ItemVectors("cosine", items, scipy.sparse.vstack(blocks), parts | basis)

    def _heaviest(self, rows: Any) -> Any:
        """Each row cut to its heaviest terms, at length 1 again."""
        rows = rows.sorted_indices()
        rows.data *= heaviest_in_rows(rows.indptr.astype(np.int64), rows.data, self.terms)
        rows.eliminate_zeros()
        rows.data /= np.repeat(lengths(rows), np.diff(rows.indptr))
        return rows


def basis_of(space: ItemVectors) -> Arrays:
    return {name: part for name, part in space.parts.items() if name.startswith(_BASIS)}


def _column_keys(space: ItemVectors) -> np.ndarray:
    return space.parts.get(COLUMN_KEYS, np.arange(space.vectors.shape[1], dtype=np.uint64))


def _commonest(space: ItemVectors) -> np.ndarray:
    columns, uses = np.unique(space.vectors.indices, return_counts=True)
    return _column_keys(space)[columns[np.argsort(-uses, kind="stable")[:_COMMONEST_GENRES]]]


def _dense_rows(space: ItemVectors, items: np.ndarray, keys: np.ndarray | None) -> np.ndarray:
    """Of a sparse space, only the columns with these keys."""
    if keys is None:
        return space.unit_rows(items)
    return space.unit_rows(items) @ (_column_keys(space)[:, None] == keys).astype(np.float32)
