"""word2vec beside gensim, on the same stems with the same settings."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import Stemmer
from gensim.models import Word2Vec as GensimWord2Vec
from gensim.test.utils import datapath
from scipy.stats import spearmanr

from harness import Comparison, timed
from material import CBOW, SKIP_GRAM, Material
from plotrec.text.vocabulary import Documents
from plotrec.vectors.word2vec import Word2Vec


def agreement_with_people(terms: list[str], vectors: np.ndarray) -> str:
    """Spearman correlation with WordSim-353 and SimLex-999, over the pairs whose stems are known."""
    rows, stem = {term: row for row, term in enumerate(terms)}, Stemmer.Stemmer("english").stemWord
    unit, scores = vectors / np.linalg.norm(vectors, axis=1, keepdims=True), []
    for name in ("wordsim353.tsv", "simlex999.txt"):
        lines = [line.lower().split("\t") for line in Path(datapath(name)).read_text().splitlines() if line[0] != "#"]
        pairs = [(rows.get(stem(left)), rows.get(stem(right)), float(score)) for left, right, score in lines]
        known = [(unit[left] @ unit[right], score) for left, right, score in pairs if None not in (left, right)]
        scores.append(spearmanr(known).statistic)
    return f"{scores[0]:.3f} / {scores[1]:.3f}"


def stems_file(material: Material) -> Path:
    path, terms = material.scratch / "stems.txt", material.corpus.vocabulary["terms"]
    with path.open("w", encoding="utf-8") as file:
        for block in material.corpus.tokens.collect(material.workspace):
            offsets, words = Documents.from_tokens([block], terms)
            lines = pc.binary_join(pa.ListArray.from_arrays(offsets, terms.take(words)), " ")
            file.write("\n".join(lines.to_pylist()) + "\n")
    return path


def _compare(material: Material, space: Word2Vec, name: str, shard_counts: list[int | None]) -> Iterator[Comparison]:
    stems, corpus = str(stems_file(material)), material.corpus
    peer = GensimWord2Vec(
        vector_size=space.dimensions, window=space.window, negative=space.negatives, sample=space.subsample,
        alpha=space.learning_rate, sg=space.method == "skipgram", min_count=1, workers=material.workspace.cores,
    )  # fmt: skip
    peer.build_vocab(corpus_file=stems)
    theirs = timed(lambda: peer.train(corpus_file=stems, total_words=peer.corpus_total_words, epochs=space.epochs))
    their_score = agreement_with_people(peer.wv.index_to_key, peer.wv.vectors)
    for shards in shard_counts:
        ours = material.trained(space, shards)
        score = agreement_with_people(corpus.vocabulary["terms"].to_pylist(), ours.value[0]["word_vectors"])
        work = f"{name}, {corpus.token_count / 1e6:.1f}M tokens" + (f", {shards} shards" if shards else "")
        yield Comparison(work, ours.seconds, "gensim", theirs.seconds, f"WordSim / SimLex {score}, {their_score}")


def skip_gram(material: Material) -> Iterator[Comparison]:
    return _compare(material, SKIP_GRAM, "Skip-gram", [None, 8])


def cbow(material: Material) -> Iterator[Comparison]:
    return _compare(material, CBOW, "CBOW", [None])
