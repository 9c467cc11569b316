import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse

from plotrec.search.metrics import metric_of
from plotrec.search.neighbours import find_neighbours
from plotrec.search.topk import SearchOptions
from plotrec.search.update import Changes, memory_of, update_neighbours
from plotrec.vectors.hybrid import Hybrid, basis_of
from plotrec.vectors.space import ItemVectors

SIZE, K = 500, 6


def drawn(rng, kind, count):
    """From few enough values that many items tie."""
    if kind == "kl":
        return rng.dirichlet(np.ones(5), 150).astype(np.float32)[rng.integers(150, size=count)]
    if kind in ("sparse", "hybrid"):
        return (
            rng.integers(1, 3, (count, 120)) * (rng.random((count, 120)) < 0.02)
            + np.eye(120)[rng.integers(120, size=count)]
        ).astype(np.float32)
    return rng.choice(np.float32([-1, 0.5, 2]), (count, 6))


def space_of(kind, vectors, rng, basis):
    items = np.arange(len(vectors))
    if kind not in ("sparse", "hybrid"):
        return ItemVectors(kind, items, vectors)
    words = ItemVectors("cosine", items, scipy.sparse.csr_array(vectors))
    if kind == "sparse":
        return words
    meaning = ItemVectors("cosine", items, vectors @ np.random.default_rng(0).normal(size=(120, 8)).astype(np.float32))
    rated = np.flatnonzero(rng.random(len(items)) < 0.1)
    taste = ItemVectors("cosine", rated, rng.normal(size=(len(rated), 4)).astype(np.float32))
    return Hybrid().blend({"word2vec": meaning, "tfidf": words}, taste, np.full(len(items), 30), basis)


@pytest.mark.parametrize("kind", ["cosine", "kl", "hamming", "sparse", "hybrid"])
def test_updates_give_exactly_the_lists_of_a_whole_search(workspace, kind):
    rng, options = np.random.default_rng(0), SearchOptions(block_size=256)
    vectors, is_listed, memory, lists, axes, basis = (
        drawn(rng, kind, SIZE),
        rng.random(SIZE) < 0.8,
        None,
        None,
        None,
        None,
    )
    for _ in range(4):
        is_listed ^= rng.random(SIZE) < 0.08
        vectors[rng.choice(SIZE, 40)] = drawn(rng, kind, 40)
        ids, space = (
            pa.array([f"{item:03}" for item in np.flatnonzero(is_listed)]),
            space_of(kind, vectors[is_listed], rng, basis),
        )
        axes, basis = metric_of(space).axes(space.vectors) if axes is None else axes, basis_of(space)
        whole, today = find_neighbours(workspace, space, ids, K, options, axes=axes), memory_of(space, ids)
        if memory:
            changes = Changes.between(memory, today, K)
            assert 0 < changes.needs_search.mean() < 0.4
            lists = workspace.keep(update_neighbours(workspace, space, ids, K, options, axes, lists, changes))
            assert sorted(lists.drop("heap").collect()) == sorted(whole.drop("heap").collect())
        memory, lists = today, lists or workspace.keep(whole)
