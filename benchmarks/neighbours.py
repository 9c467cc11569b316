"""Exact top-k beside faiss's flat index. Our time includes writing the lists; faiss's are left in memory."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from chain_libraries import as_products, flat_search
from harness import Comparison, agreeing, timed
from material import SKIP_GRAM, Material
from plotrec.search.neighbours import find_neighbours
from plotrec.search.topk import SearchOptions
from plotrec.spark.driver import collect_table
from plotrec.vectors.lda import Lda
from plotrec.vectors.space import ItemVectors

ITEMS, K = 102_400, 50
TARGETS = {"cosine": 2.5, "kl": 2}
_TIE = 1e-5


def exactness(
    vectors: np.ndarray, metric: str, own: np.ndarray, found: np.ndarray, best: np.ndarray | None = None
) -> float:
    """The share of the entries `found` for the items `own` that score as faiss's do at that rank, so ties may differ.

    `best` are faiss's K + 1 scores, of which the first is the item's with itself.
    """
    queries, candidates = as_products(vectors, metric)
    best = flat_search(queries[own], candidates, K + 1)[0] if best is None else best
    scores = np.stack([np.vecdot(queries[own], candidates[column]) for column in found.T], axis=1)
    return float(np.mean((np.abs(-np.sort(-scores) - best[:, 1:]) <= _TIE) & (found != own[:, None])))


def _compare(material: Material, key: str, vectors: np.ndarray, metric: str, name: str) -> Comparison:
    count = min(int(ITEMS * material.fraction), len(vectors))
    vectors = vectors[np.sort(np.random.default_rng(0).choice(len(vectors), count, replace=False))]
    workspace, ids = material.workspace, pa.array([f"{number:07}" for number in range(count)])
    space = ItemVectors(metric, np.arange(count), vectors)
    ours = timed(lambda: workspace.keep(find_neighbours(workspace, space, ids, K, SearchOptions())))
    theirs = timed(lambda: flat_search(*as_products(vectors, metric), K + 1))

    lists = collect_table(ours.value.select("item_id", F.col("entries.neighbour_id").cast("array<int>").alias("found")))
    found = lists.sort_by("item_id")["found"].combine_chunks().flatten().to_numpy().reshape(count, K)
    quality = agreeing(exactness(vectors, metric, np.arange(count), found, theirs.value[0]), "entries the same")
    work = f"Top-{K} by {name}, {count:,} x {vectors.shape[1]}"
    target = None if key == "noise" else TARGETS[metric]
    return Comparison(key, work, ours.seconds, "faiss", theirs.seconds, target, quality, 2 * count * vectors.size)


def cosine(material: Material) -> Iterator[Comparison]:
    yield _compare(material, "cosine", material.trained(SKIP_GRAM).value[1].vectors, "cosine", "cosine, plots")


def noise(material: Material) -> Iterator[Comparison]:
    """The worst case: with no structure, next to nothing can be pruned."""
    vectors = np.random.default_rng(0).standard_normal((ITEMS, 300), np.float32)
    yield _compare(material, "noise", vectors, "cosine", "cosine, Gaussian noise")


def kl(material: Material) -> Iterator[Comparison]:
    yield _compare(material, "kl", material.trained(Lda()).value[1].vectors, "kl", "KL, plots")
