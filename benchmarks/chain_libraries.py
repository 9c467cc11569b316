"""The like-for-like job from single-machine libraries: PyStemmer, gensim, tomotopy, faiss, implicit and deltalake."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain as joined
from multiprocessing import Pool

import faiss
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy.sparse
import tomotopy
from deltalake import write_deltalake
from gensim.models import Word2Vec
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from chain_parts import RUN_ID, Chain, stem_lines

CORES, _AT_ONCE = os.cpu_count() or 1, 10_000
Lists = tuple[np.ndarray, np.ndarray]


def tokens(job: Chain, plots: list[str]) -> tuple[pa.Array, scipy.sparse.csr_array]:
    """The terms, and a row for each plot whose `indices` are its words in order."""
    with Pool(CORES) as pool:
        parts = pool.imap(stem_lines, (plots[start : start + _AT_ONCE] for start in range(0, len(plots), _AT_ONCE)))
        stems = pc.ascii_split_whitespace(pa.concat_arrays([pa.array(part) for part in parts]))
    words = stems.values.dictionary_encode()
    codes, offsets = words.indices.to_numpy(), stems.offsets.to_numpy()
    by_word = scipy.sparse.csr_array((np.ones(len(codes), np.float32), codes, offsets)).tocsc()
    by_word.sum_duplicates()
    texts, order = np.diff(by_word.indptr), np.argsort(-by_word.sum(axis=0), kind="stable")
    useful = (texts >= job.text["min_texts"]) & (texts <= job.text["max_share"] * len(plots))
    kept = order[(useful & (pc.binary_length(words.dictionary).to_numpy() > 0))[order]][: job.text["max_terms"]]
    numbers = np.full(len(texts), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    known = (codes := numbers[codes]) >= 0
    rows = np.ones(known.sum(), np.float32), codes[known], np.append(0, known.cumsum())[offsets]
    return words.dictionary.take(kept), scipy.sparse.csr_array(rows, (len(plots), len(kept)))


def skip_gram(job: Chain, terms: pa.Array, texts: scipy.sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Word vectors, and each text's centred IDF-weighted mean of them."""
    options, names, file = job.word2vec, terms.to_pylist(), job.given.out / "stems.txt"
    lines = pc.binary_join(pa.ListArray.from_arrays(texts.indptr, terms.take(texts.indices)), " ")
    file.write_text("\n".join(lines.take(np.random.default_rng(0).permutation(len(lines))).to_pylist()), "utf-8")
    model = Word2Vec(
        vector_size=options["dimensions"], window=options["window"], negative=options["negatives"], sg=1,
        sample=options["subsample"], alpha=options["learning_rate"], min_count=1, workers=CORES,
    )  # fmt: skip
    model.build_vocab_from_freq(dict(zip(names, np.bincount(texts.indices).tolist(), strict=True)))
    with threadpool_limits(1, "blas"):
        model.train(corpus_file=str(file), total_words=len(texts.indices), epochs=options["epochs"])
    vectors, by_word = model.wv[names], texts.tocsc()
    by_word.sum_duplicates()
    weights = np.log((1 + texts.shape[0]) / (uses := np.diff(by_word.indptr))).astype(np.float32)
    means = texts @ (vectors * weights[:, None]) / (texts @ weights)[:, None]
    return vectors, means - (weights * uses / (weights @ uses)).astype(np.float32) @ vectors


def topics(job: Chain, terms: pa.Array, texts: scipy.sparse.csr_array) -> np.ndarray:
    model = tomotopy.LDAModel(k=job.lda["topics"], alpha=job.lda["alpha"], eta=job.lda["beta"], seed=0)
    model.optim_interval = 0
    for words in np.split(terms.to_numpy(zero_copy_only=False)[texts.indices], texts.indptr[1:-1]):
        model.add_doc(words.tolist())
    model.train(job.lda["sweeps"], workers=CORES)
    return np.array([document.get_topic_dist() for document in model.docs], np.float32)


def as_products(vectors: np.ndarray, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """Queries and candidates whose inner product ranks as the metric does."""
    if metric == "kl":
        return vectors, np.log(vectors)
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit, unit


def flat_search(queries: np.ndarray, candidates: np.ndarray, k: int) -> Lists:
    index = faiss.IndexFlatIP(candidates.shape[1])
    index.add(candidates)
    return index.search(queries, k)


def neighbours(vectors: np.ndarray, metric: str, k: int) -> Lists:
    queries, candidates = as_products(vectors, metric)
    scores, found = flat_search(queries, candidates, k + 1)
    others = found != np.arange(len(found))[:, None]
    others[others.all(axis=1), -1] = False  # its duplicates crowded the item itself out
    scores, found = scores[others].reshape(-1, k), found[others].reshape(-1, k)
    return np.exp(scores - np.vecdot(queries, candidates)[:, None]) if metric == "kl" else scores, found


def _entries(key: str, owners: pa.Array, name: str, ids: pa.Array, lists: Lists, **labels: str) -> Iterator[pa.Table]:
    for start in range(0, len(owners), _AT_ONCE):
        scores, found = (array[start : start + _AT_ONCE] for array in lists)
        rows, ranks = np.indices(found.shape, np.int32).reshape(2, -1)
        columns = {key: owners.take(start + rows), "rank": ranks + 1, name: ids.take(found.ravel())}
        yield _labelled(pa.table(columns | {"score": scores.ravel()}), **labels)


def _labelled(table: pa.Table, **labels: str) -> pa.Table:
    for name, label in labels.items():
        table = table.append_column(name, pa.repeat(label, len(table)))
    return table


def _write(job: Chain, name: str, parts: Iterable[pa.Table]) -> None:
    batches = (batch for part in parts for batch in _labelled(part, run_id=RUN_ID).to_batches(100_000))
    first = next(batches)
    write_deltalake(job.given.out / name, pa.RecordBatchReader.from_batches(first.schema, joined([first], batches)))


def main() -> None:
    job = Chain(__doc__)
    job.given.out.mkdir(parents=True)
    with job.stage("ingest"):
        items = pq.read_table(job.given.items).sort_by("item_id")
        ratings = pd.read_parquet(
            job.given.ratings, columns=["user_id", "item_id", "rating"], read_dictionary=["item_id"]
        )
        (rows, users), rated = pd.factorize(ratings.user_id, sort=True), pa.array(ratings.item_id.cat.categories)
        liking = np.log1p(ratings.rating.to_numpy())
        liking /= 2 * liking.mean()
        matrix = scipy.sparse.csr_matrix((1 + job.als["confidence"] * liking, (rows, ratings.item_id.cat.codes)))
    with job.stage("tokens"):
        terms, texts = tokens(job, items["plot"].to_pylist())
        has_words = np.diff(texts.indptr) > 0
        ids = items["item_id"].combine_chunks().cast(pa.string()).filter(has_words)
        texts = scipy.sparse.csr_array((texts.data, texts.indices, np.unique(texts.indptr)))
    with job.stage("vectors.word2vec"):
        word_vectors, means = skip_gram(job, terms, texts)
    with job.stage("vectors.lda"):
        spaces = {"word2vec": (means, "cosine"), "lda": (topics(job, terms, texts), "kl")}
    lists = []
    for name, (vectors, metric) in spaces.items():
        with job.stage(f"neighbours.{name}"):
            nearest = neighbours(vectors, metric, job.k)
            lists.append(_entries("item_id", ids, "neighbour_id", ids, nearest, space=name, metric=metric))
    with job.stage("train"), threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(
            job.als["rank"], job.given.ridge, iterations=job.als["iterations"], num_threads=CORES, random_state=0
        )
        model.fit(matrix, show_progress=False)
    with job.stage("recommend"), threadpool_limits(1, "blas"):
        found, scores = model.recommend(np.arange(len(users)), matrix, job.k)
    with job.stage("publish"):
        _write(job, "neighbours", joined(*lists))
        user_ids = pa.array(users).cast(pa.string())
        _write(job, "recommendations", _entries("user_id", user_ids, "item_id", rated, (scores, found), source="model"))
        placed = {
            name: pa.FixedSizeListArray.from_arrays(own.ravel(), own.shape[1]) for name, (own, _) in spaces.items()
        }
        columns = {name: {"item_id": ids, "vector": own.cast(pa.list_(pa.float32()))} for name, own in placed.items()}
        _write(job, "item_vectors", (_labelled(pa.table(own), space=name) for name, own in columns.items()))
        counts = pa.array(np.bincount(matrix.indices)).take(pc.index_in(items["item_id"], rated)).fill_null(0)
        _write(job, "items", [items.drop_columns("plot").append_column("rating_count", counts)])
        best = np.argsort(-(liked := np.bincount(ratings.item_id.cat.codes, liking)))[: job.k]
        _write(
            job,
            "popular",
            [pa.table({"rank": 1 + np.arange(job.k), "item_id": rated.take(best), "score": liked[best]})],
        )
    job.finish(terms.to_pylist(), word_vectors)


if __name__ == "__main__":
    main()
