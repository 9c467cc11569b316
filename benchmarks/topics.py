"""LDA beside tomotopy and MLlib, and BTM beside bitermplus. One scorer judges every side's topics."""

from collections.abc import Generator, Iterator
from functools import cache

import bitermplus
import numpy as np
import pyarrow as pa
import scipy.sparse
import tomotopy
from pyspark.ml.clustering import LDA
from pyspark.ml.feature import CountVectorizerModel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from chain_mllib import LDA_OFFSET
from harness import Comparison, Timed, Value, no_higher, no_lower, timed
from material import Material, vectors_stage
from plotrec.spark.driver import collect_table
from plotrec.spark.rounds import run_in_step
from plotrec.text.corpus import Corpus, tokenise
from plotrec.text.options import TextOptions
from plotrec.text.vocabulary import Documents
from plotrec.vectors import topic_quality
from plotrec.vectors.btm import Btm
from plotrec.vectors.lda import Lda
from plotrec.vectors.topics import TopicModel

LDA_TOPICS, BTM_TOPICS = 50, 10
LDA_MODEL, BTM_MODEL = Lda(topics=LDA_TOPICS, sweeps=100), Btm(topics=BTM_TOPICS, sweeps=20)
_MLLIB_ITERATIONS = 40
_SWEEPS = [10, 15, 20, 30, 40, 50, 60, 80, 100, 120, 140, 160, 200, 300]
"""We are timed at the first of these that reaches the peer's perplexity."""


def _alone(rounds: Generator[np.ndarray, np.ndarray, Value]) -> Value:
    return run_in_step([rounds], lambda total: None)[0]


def _tokenised(material: Material, plots: DataFrame) -> tuple[Corpus, Documents]:
    corpus = tokenise(material.workspace, plots, TextOptions())
    return corpus, Documents.from_tokens(list(corpus.tokens.collect(material.workspace)), corpus.vocabulary["terms"])


def _ours(material: Material, space: TopicModel, corpus: Corpus) -> Timed[np.ndarray]:
    stage = vectors_stage(material.workspace, space, corpus, material.ids)
    return Timed(stage.seconds, stage.value[0]["word_given_topic"])


def _tomotopy(documents: Documents, cores: int) -> Timed[np.ndarray]:
    peer = tomotopy.LDAModel(k=LDA_TOPICS, alpha=LDA_MODEL.alpha, eta=LDA_MODEL.beta, seed=0)
    peer.optim_interval = 0
    for words in np.split(documents.words, documents.offsets[1:-1]):
        peer.add_doc(list(map(str, words.tolist())))
    seconds = timed(lambda: peer.train(LDA_MODEL.sweeps, workers=cores)).seconds
    topics = np.array([peer.get_topic_word_dist(topic) for topic in range(peer.k)]).T
    return Timed(seconds, topics[np.argsort(np.array(list(peer.used_vocabs), int))])


def _mllib(material: Material, documents: Documents, size: int) -> Timed[np.ndarray]:
    workspace, words = material.workspace, pa.ListArray.from_arrays(documents.offsets, pa.array(documents.words))
    texts = workspace.spark.createDataFrame(pa.table({"words": words})).select(F.col("words").cast("array<string>"))
    counter = CountVectorizerModel.from_vocabulary(list(map(str, range(size))), "words", "features")
    counts = counter.transform(workspace.keep(texts)).select("features").repartition(workspace.cores).cache()
    counts.count()
    peer = LDA(
        k=LDA_TOPICS, docConcentration=[LDA_MODEL.alpha], topicConcentration=LDA_MODEL.beta, seed=0,
        maxIter=_MLLIB_ITERATIONS, learningOffset=LDA_OFFSET,
    )  # fmt: skip
    fitted = timed(lambda: peer.fit(counts))
    counts.unpersist()
    topics = fitted.value.topicsMatrix().toArray()
    return Timed(fitted.seconds, topics / topics.sum(axis=0))


def lda(material: Material) -> Iterator[Comparison]:
    is_held_out = F.pmod(F.hash("item_id"), F.lit(100)) == 0
    corpus, documents = _tokenised(material, material.plots.where(~is_held_out))
    terms, plots = corpus.vocabulary["terms"], collect_table(material.plots.where(is_held_out))["plot"]
    seen, unseen = topic_quality.halves(Documents.from_tokens([corpus.reader(plots.combine_chunks())], terms))

    def perplexity(topics: np.ndarray) -> float:
        topics = np.ascontiguousarray(topics, np.float32)
        shares = LDA_MODEL.embed({"word_given_topic": topics, "shares": topics[0]}, seen)
        return _alone(topic_quality.perplexity(shares, topics, unseen))

    @cache
    def trial(sweeps: int) -> Timed[float]:
        ours = _ours(material, LDA_MODEL.model_copy(update={"sweeps": sweeps}), corpus)
        return Timed(ours.seconds, perplexity(ours.value))

    def race(key: str, peer: str, theirs: Timed[np.ndarray], target: float) -> Comparison:
        goal = perplexity(theirs.value)
        too_few = LDA_MODEL.sweeps if trial(LDA_MODEL.sweeps).value > goal else 0
        sweeps = next((count for count in _SWEEPS if count > too_few and trial(count).value <= goal), _SWEEPS[-1])
        work, ours = f"LDA, {corpus.token_count / 1e6:.1f}M tokens, {sweeps} sweeps", trial(sweeps)
        quality = no_higher("held-out perplexity", ours.value, goal, 0)
        return Comparison(key, work, ours.seconds, peer, theirs.seconds, target, quality)

    yield race("lda", f"tomotopy, {LDA_MODEL.sweeps} sweeps", _tomotopy(documents, material.workspace.cores), 2)
    yield race("lda_mllib", f"MLlib, {_MLLIB_ITERATIONS} online iterations", _mllib(material, documents, len(terms)), 5)


def btm(material: Material) -> Iterator[Comparison]:
    corpus, documents = _tokenised(material, material.plots.where(F.pmod(F.hash("item_id"), F.lit(4)) == 0))
    ours = _ours(material, BTM_MODEL, corpus)
    terms, topics = corpus.vocabulary["terms"].to_numpy(zero_copy_only=False), BTM_TOPICS
    biterms = bitermplus.get_biterms(np.split(documents.words, documents.offsets[1:-1]), BTM_MODEL.window)
    counts = scipy.sparse.csr_matrix(documents.counts(len(terms)).astype(np.int64))
    peer = bitermplus.BTM(counts, terms, T=topics, alpha=50 / topics, beta=BTM_MODEL.beta, seed=1)
    theirs = timed(lambda: peer.fit(biterms, iterations=BTM_MODEL.sweeps, verbose=False))

    def coherence(word_given_topic: np.ndarray) -> float:
        return _alone(topic_quality.coherence(documents, topic_quality.top_words(word_given_topic), len(terms))).mean()

    goal = coherence(np.asarray(peer.matrix_topics_words_).T)
    quality = no_lower("coherence", coherence(ours.value), goal, abs(goal) * 0.02)
    yield Comparison("btm", f"BTM, {corpus.text_count:,} plots", ours.seconds, "bitermplus", theirs.seconds, 5, quality)
