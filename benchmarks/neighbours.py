"""Exact top-k beside faiss's flat index. Our time includes writing the lists; faiss's are left in memory."""

from collections.abc import Iterator

import faiss
import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from harness import Comparison, timed
from material import SKIP_GRAM, Material
from plotrec.search.neighbours import find_neighbours
from plotrec.search.topk import SearchOptions
from plotrec.spark.driver import collect_table
from plotrec.vectors.lda import Lda
from plotrec.vectors.space import ItemVectors

ITEMS, K = 102_400, 50


def faiss_lists(vectors: np.ndarray, metric: str) -> np.ndarray:
    """Each item's K + 1 nearest, itself among them."""
    if metric == "cosine":
        queries = candidates = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    else:
        queries, candidates = vectors, np.log(vectors)
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(candidates)
    return index.search(queries, K + 1)[1]


def _compare(material: Material, vectors: np.ndarray, metric: str, name: str) -> Comparison:
    count = min(int(ITEMS * material.fraction), len(vectors))
    vectors = vectors[np.sort(np.random.default_rng(0).choice(len(vectors), count, replace=False))]
    workspace, ids = material.workspace, pa.array([f"{number:07}" for number in range(count)])
    space = ItemVectors(metric, np.arange(count), vectors)
    ours = timed(lambda: workspace.keep(find_neighbours(workspace, space, ids, K, SearchOptions())))
    theirs = timed(lambda: faiss_lists(vectors, metric))

    lists = collect_table(ours.value.select("item_id", F.col("entries.neighbour_id").cast("array<int>").alias("found")))
    found = lists.sort_by("item_id")["found"].combine_chunks().flatten().to_numpy().reshape(count, K)
    shared = (found[:, :, None] == theirs.value[:, None, :]).any(axis=2).mean()
    work = f"Top-{K} by {name}, {count:,} x {vectors.shape[1]}"
    return Comparison(work, ours.seconds, "faiss", theirs.seconds, f"{shared:.2%} of entries the same")


def cosine(material: Material) -> Iterator[Comparison]:
    yield _compare(material, material.trained(SKIP_GRAM, None).value[1].vectors, "cosine", "cosine, plots")


def noise(material: Material) -> Iterator[Comparison]:
    """The worst case: with no structure, next to nothing can be pruned."""
    vectors = np.random.default_rng(0).standard_normal((ITEMS, 300), np.float32)
    yield _compare(material, vectors, "cosine", "cosine, Gaussian noise")


def kl(material: Material) -> Iterator[Comparison]:
    yield _compare(material, material.trained(Lda(), None).value[1].vectors, "kl", "KL, plots")
