"""Looking inside a release's text models: near words, word vectors for other tools, and topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from plotrec.arrays import Arrays
from plotrec.errors import InputError
from plotrec.query.release import LiveRelease
from plotrec.text.reader import Reader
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


def _tokenisers(release: LiveRelease) -> Sequence[Tokeniser]:
    if "reader" in (vocabulary := release.model("vocabulary")):
        return Reader.from_arrays(vocabulary).tokenisers
    return [Tokeniser(release.settings["text"]["language"], (), release.settings["text"]["stem"])]  # format 1


def near_words(release: LiveRelease, word: str, count: int, space: str | None) -> tuple[str, list[tuple[str, float]]]:
    """The word's stem, and the stems with the highest cosine to it."""
    terms, vectors = _word_vectors(release, space)
    blocks = [tokeniser(pa.array([word])) for tokeniser in _tokenisers(release)]
    stems = [block["terms"][block["codes"][0]].as_py() for block in blocks if len(block["codes"]) == 1]
    # Stemming a stem can shorten it again, and people paste in the stems that they were shown.
    if (stem := next((own for own in stems if own in terms), word.lower())) not in terms:
        raise InputError(f"{word!r} is not in the vocabulary: it is too rare, too common, or not one word")
    own, lengths = terms.index(stem), np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    cosines = vectors @ vectors[own] / (lengths * lengths[own])
    best = [row for row in np.argsort(-cosines, kind="stable")[: count + 1] if row != own][:count]
    return stem, [(terms[row], float(cosines[row])) for row in best]


def export_words(release: LiveRelease, file: Path, space: str | None) -> int:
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


@dataclass(frozen=True)
class Topics:
    space: str
    topics: list[tuple[int, float, float, list[str]]]
    """Each one's place in a vector, share of the corpus, coherence and top words; largest first."""
    trials: list[tuple[int, float, float]]
    """Each number of topics that was tried, with its mean coherence and held-out perplexity."""


def topics(release: LiveRelease, space: str | None) -> Topics:
    name, model = _model(release, space, _TOPIC_SPACES, "topics")
    terms = (model if "terms" in model else release.model("vocabulary"))["terms"]
    rows = [
        (topic, model["shares"][topic], model["coherence"][topic], terms.take(model["top_words"][topic]).to_pylist())
        for topic in np.argsort(-model["shares"], kind="stable").tolist()
    ]
    trials = (model.get(column, []) for column in ("tried", "tried_coherence", "tried_perplexity"))
    return Topics(name, rows, [(int(count), c, p) for count, c, p in zip(*trials, strict=True)])
