"""Looking inside a release's text models: near words, word vectors for other tools, and topics."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from plotrec.arrays import Arrays
from plotrec.errors import InputError
from plotrec.extras import require_extra
from plotrec.query.release import LiveRelease
from plotrec.report.topics import Topics
from plotrec.text.reader import Reader
from plotrec.text.spellings import SPELLINGS
from plotrec.text.tokens import Tokeniser

_WORD_SPACES, _TOPIC_SPACES = ("word2vec", "pretrained"), ("lda", "film_lda", "btm")


def _model(release: LiveRelease, space: str | None, possible: tuple[str, ...], what: str) -> tuple[str, Arrays]:
    for name in possible:
        if name in release.models and space in (None, name):
            return name, release.model(name)
    wanted = f" in {space!r}" if space else ""
    raise InputError(f"this release has no {what}{wanted}; they come with {' or '.join(possible)} in vectors.spaces")


def _word_vectors(release: LiveRelease, space: str | None) -> tuple[list[str], np.ndarray]:
    vectors = _model(release, space, _WORD_SPACES, "word vectors")[1]["word_vectors"]
    known = vectors.any(axis=1)
    return release.model("vocabulary")["terms"].filter(known).to_pylist(), vectors[known]


def vocabulary_of(release: LiveRelease) -> Arrays:
    return release.model(SPELLINGS if SPELLINGS in release.models else "vocabulary")


def reader_of(release: LiveRelease) -> Reader:
    """A release that stores none has one language."""
    if "reader" in (vocabulary := release.model("vocabulary")):
        return Reader.from_arrays(vocabulary)
    return Reader([Tokeniser(release.settings["text"]["language"], (), release.settings["text"]["stem"])])


def near_words(release: LiveRelease, word: str, count: int, space: str | None) -> tuple[str, list[tuple[str, float]]]:
    """The word's stem, and the stems with the highest cosine to it."""
    terms, vectors = _word_vectors(release, space)
    blocks = [tokeniser(pa.array([word])) for tokeniser in reader_of(release).tokenisers]
    stems = [block["terms"][block["codes"][0]].as_py() for block in blocks if len(block["codes"]) == 1]
    # Stemming a stem can shorten it again, and people paste in the stems that they were shown.
    if (stem := next((own for own in stems if own in terms), word.lower())) not in terms:
        raise InputError(f"{word!r} is not in the vocabulary: it is too rare, too common, or not one word")
    own, lengths = terms.index(stem), np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    cosines = vectors @ vectors[own] / (lengths * lengths[own])
    best = [row for row in np.argsort(-cosines, kind="stable")[: count + 1] if row != own][:count]
    return stem, [(terms[row], float(cosines[row])) for row in best]


def export_words(release: LiveRelease, file: Path, space: str | None) -> int:
    require_extra("export-words", "gensim")
    from gensim.models import KeyedVectors  # a second to import

    terms, vectors = _word_vectors(release, space)
    keyed = KeyedVectors(vectors.shape[1])
    keyed.add_vectors(terms, vectors)
    try:
        file.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    keyed.save_word2vec_format(str(file), binary=".bin" in file.suffixes)
    return len(terms)


def topics(release: LiveRelease, space: str | None) -> Topics:
    return Topics.of(*_model(release, space, _TOPIC_SPACES, "topics"), vocabulary_of(release))
