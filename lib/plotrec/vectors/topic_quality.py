"""How good a topic model is, and which number of topics to take."""

from collections.abc import Generator

import numpy as np

from plotrec.arrays import owners
from plotrec.text.vocabulary import Documents

TOP_WORDS = 10
_TOKENS_AT_ONCE = 65_536


def top_words(word_given_topic: np.ndarray) -> np.ndarray:
    """Topics x words, most probable first."""
    return np.argsort(-word_given_topic.T, axis=1, kind="stable")[:, :TOP_WORDS]


def coherence(documents: Documents, top: np.ndarray, size: int) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
    """Each topic's sum of log((texts with both + 1) / texts with the likelier word) (Mimno et al. 2011)."""
    is_top = np.bincount(top.ravel(), minlength=size) > 0
    has = documents.keeping(is_top[documents.words]).counts(size).sign().astype(np.int64).tocsc()
    together = yield np.array([(has[:, words].T @ has[:, words]).toarray() for words in top])
    later, earlier = np.tril_indices(top.shape[1], -1)
    return np.log((together[:, later, earlier] + 1) / together[:, earlier, earlier]).sum(axis=1)


def halves(documents: Documents) -> tuple[Documents, Documents]:
    """Every other word, and the rest: a text's topics come from the first, and have to predict the second."""
    is_even = (np.arange(len(documents.words)) - documents.offsets[owners(documents.offsets)]) % 2 == 0
    return documents.keeping(is_even), documents.keeping(~is_even)


def perplexity(
    shares: np.ndarray, word_given_topic: np.ndarray, unseen: Documents
) -> Generator[np.ndarray, np.ndarray, float]:
    texts, logs = owners(unseen.offsets), 0.0
    for part in (slice(start, start + _TOKENS_AT_ONCE) for start in range(0, len(texts), _TOKENS_AT_ONCE)):
        logs += np.log((shares[texts[part]] * word_given_topic[unseen.words[part]]).sum(axis=1, dtype=float)).sum()
    logs, tokens = yield np.array([logs, len(texts)])
    return float(np.exp(-logs / tokens)) if tokens else np.nan


def elbow(counts: list[int], coherences: np.ndarray) -> int:
    """The count at which the curve is farthest from the line between its ends; with no middle, the more coherent."""
    if len(counts) < 3:
        return counts[int(np.argmax(coherences))]
    line = np.interp(counts, [counts[0], counts[-1]], [coherences[0], coherences[-1]])
    return counts[int(np.argmax(np.abs(coherences - line)))]
