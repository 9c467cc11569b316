"""The quality of word vectors, and CBOW beside gensim's on the same stems. Skip-gram is timed in the whole job."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
from gensim.models import Word2Vec as GensimWord2Vec
from gensim.test.utils import datapath
from scipy.stats import spearmanr

from harness import Comparison, no_lower, timed
from material import CBOW, Material
from plotrec.text.vocabulary import Documents


def agreement_with_people(terms: list[str], vectors: np.ndarray) -> np.ndarray:
    """Spearman correlation with WordSim-353 and SimLex-999, over the pairs whose stems are known."""
    rows, stem = {term: row for row, term in enumerate(terms)}, Stemmer.Stemmer("english").stemWord
    unit, scores = vectors / np.linalg.norm(vectors, axis=1, keepdims=True), []
    for name in ("wordsim353.tsv", "simlex999.txt"):
        lines = [line.lower().split("\t") for line in Path(datapath(name)).read_text().splitlines() if line[0] != "#"]
        pairs = [(rows.get(stem(left)), rows.get(stem(right)), float(score)) for left, right, score in lines]
        known = [(unit[left] @ unit[right], score) for left, right, score in pairs if None not in (left, right)]
        scores.append(spearmanr(known).statistic)
    return np.array(scores)


def word_quality(ours: np.ndarray, theirs: np.ndarray, slack: float = 0.01) -> str:
    both = "WordSim / SimLex {:.3f} / {:.3f}, {:.3f} / {:.3f}".format(*ours, *theirs)
    return f"{both}; {no_lower('mean', ours.mean(), theirs.mean(), slack)}"


def stems_file(material: Material) -> Path:
    path, terms = material.scratch / "stems.txt", material.corpus.vocabulary["terms"]
    with path.open("w", encoding="utf-8") as file:
        for block in material.corpus.tokens.collect(material.workspace):
            offsets, words = Documents.from_tokens([block], terms)
            lines = pc.binary_join(pa.ListArray.from_arrays(offsets, terms.take(words)), " ")
            file.write("\n".join(lines.to_pylist()) + "\n")
    return path


def cbow(material: Material) -> Iterator[Comparison]:
    stems, corpus = str(stems_file(material)), material.corpus
    peer = GensimWord2Vec(
        vector_size=CBOW.dimensions, window=CBOW.window, negative=CBOW.negatives, sample=CBOW.subsample,
        alpha=CBOW.learning_rate, min_count=1, workers=material.workspace.cores,
    )  # fmt: skip
    peer.build_vocab(corpus_file=stems)
    theirs = timed(lambda: peer.train(corpus_file=stems, total_words=peer.corpus_total_words, epochs=CBOW.epochs))
    ours = material.trained(CBOW)
    scores = agreement_with_people(corpus.vocabulary["terms"].to_pylist(), ours.value[0]["word_vectors"])
    quality = word_quality(scores, agreement_with_people(peer.wv.index_to_key, peer.wv.vectors))
    work = f"CBOW, {corpus.token_count / 1e6:.1f}M tokens"
    yield Comparison("cbow", work, ours.seconds, "gensim", theirs.seconds, 2, quality)
