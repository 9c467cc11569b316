"""The films nearest to a text that the release has not seen."""

from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse

from plotrec.arrays import positions, slices
from plotrec.errors import InputError
from plotrec.query.lookups import Row, best_of
from plotrec.query.release import LiveRelease
from plotrec.query.text_models import reader_of, vocabulary_of
from plotrec.search.metrics import metric_of
from plotrec.search.reasons import shared_words
from plotrec.text.spellings import spelt
from plotrec.text.vocabulary import Documents
from plotrec.vectors.registry import HYBRID_SPACE, TEXT_SPACES, VectorOptions
from plotrec.vectors.space import ItemVectors, TextSpace, lengths

_ROWS_AT_ONCE, _WORDS = 32_768, 3


def _weights(release: LiveRelease, options: VectorOptions, space: str | None) -> dict[str, float]:
    """By default the parts of `hybrid` that a text has, or else the first space that can place one."""
    able = [name for name in TEXT_SPACES if name in release.models and isinstance(getattr(options, name), TextSpace)]
    if not able:
        raise InputError("this release has no space that can place a text; add tfidf or word2vec to vectors.spaces")
    if space in (None, HYBRID_SPACE):
        parts = {"tfidf": options.hybrid.words, "word2vec": options.hybrid.meaning}
        return {name: weight for name, weight in parts.items() if name in able} or {able[0]: 1}
    if space not in able:
        raise InputError(f"a text cannot be placed in {space!r}, only in {', '.join(able)}")
    return {space: 1}


def _similarities(space: ItemVectors, vector: Any) -> np.ndarray:
    query = (metric := metric_of(space)).rows(vector)
    parts = slices(len(space.items), _ROWS_AT_ONCE)
    return np.concatenate([metric.between(query, metric.rows(space.vectors[part]))[0] for part in parts])


def _words(release: LiveRelease, content: dict[str, Any], vector: Any, rows: list[Row]) -> list[str]:
    words = spelt(vocabulary_of(release), {})
    places = positions(pa.array([row["item_id"] for row in rows], pa.string()), content["item_ids"])
    both = scipy.sparse.vstack([vector, content["vectors"][places]])[:, : len(words)]
    return shared_words(both, words, np.zeros(len(rows), int), np.arange(1, len(rows) + 1), _WORDS).to_pylist()


def like_text(release: LiveRelease, text: str, count: int, space: str | None = None) -> list[Row]:
    options = VectorOptions.model_validate(release.settings["vectors"])
    weights, placed = _weights(release, options, space), {}
    tokens, terms = reader_of(release)(pa.array([text])), release.model("vocabulary")["terms"]
    for name in weights:
        model = release.model(name)
        documents = Documents.from_tokens([tokens], model.get("terms", terms))
        if len(documents.words) and lengths(vector := getattr(options, name).embed(model, documents)).all():
            placed[name] = release.space(name), vector
    if not placed:
        raise InputError("no word of that text is in the vocabulary: each is too rare, too common or a stop word")
    ids = max((content["item_ids"] for content, _ in placed.values()), key=len)
    scores = np.zeros(len(ids) + 1)
    for name, (content, vector) in placed.items():
        found = _similarities(ItemVectors.from_arrays(content), vector)
        scores[positions(content["item_ids"], ids)] += found * weights[name] / sum(weights.values())
    rows = best_of(release, "neighbours", ids, scores[:-1], count)
    shared = _words(release, *placed["tfidf"], rows) if "tfidf" in placed else [""] * len(rows)
    return [row | {"words": words} for row, words in zip(rows, shared, strict=True)]
