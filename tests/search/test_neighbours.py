import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import example, given, settings
from hypothesis import strategies as st

from plotrec.search.neighbours import find_neighbours
from plotrec.search.topk import SearchOptions
from plotrec.vectors.space import ItemVectors
from support import assert_exact_lists, exact_similarities


def clustered(rng, metric, count, width):
    """Vectors with the structure that pruning feeds on, and some exact repeats."""
    if metric in ("kl", "symmetric_kl", "hellinger"):
        vectors = rng.dirichlet(np.full(width, rng.choice([0.02, 0.2, 5])), count)
    else:
        centres = rng.normal(size=(8, width))[rng.integers(8, size=count)]
        vectors = (centres + rng.normal(size=(count, width))) * rng.choice([0.9, 1]) ** np.arange(width)
        vectors *= rng.lognormal(0, 2, (count, 1))
    vectors[rng.integers(count, size=count // 10)] = vectors[0]
    return vectors.astype(np.float32)


def search(workspace, metric, vectors, k, block_size):
    ids = pa.array([f"{number:05}" for number in range(2 * len(vectors))])
    space = ItemVectors(metric, 2 * np.arange(len(vectors)), vectors)  # every other item has no vector
    frame = find_neighbours(workspace, space, ids, k, SearchOptions(block_size=block_size))
    lists = [row["entries"] for row in frame.toArrow().sort_by("item_id").to_pylist()]
    assert all([entry["rank"] for entry in row] == list(range(1, min(k + 1, len(vectors)))) for row in lists)
    labels = np.array([[int(entry["neighbour_id"]) // 2 for entry in row] for row in lists])
    return labels, np.array([[entry["score"] for entry in row] for row in lists])


@pytest.mark.parametrize("metric", ["cosine", "kl", "symmetric_kl", "hellinger", "hamming"])
@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), count=st.integers(2, 900), width=st.integers(2, 130), partitions=st.integers(1, 12))
@example(seed=1, count=40, width=5, partitions=40)
@example(seed=2, count=5000, width=50, partitions=1)
def test_neighbours_equal_float64_brute_force(workspace, metric, seed, count, width, partitions):
    vectors = clustered(np.random.default_rng(seed), metric, count, width)
    labels, scores = search(workspace, metric, vectors, 1 + seed % 60, -(-count // partitions))
    assert_exact_lists(exact_similarities(vectors, metric), labels, scores)


@pytest.mark.parametrize("metric", ["cosine", "kl"])
def test_block_size_changes_no_bit_and_equal_vectors_rank_by_id(workspace, metric):
    vectors = clustered(np.random.default_rng(0), metric, 700, 50)
    whole, *others = (search(workspace, metric, vectors, 10, size) for size in (10_000, 257, 100))
    for other in others:
        np.testing.assert_array_equal(other, whole)
    assert whole[0][0].tolist() == np.flatnonzero((vectors == vectors[0]).all(axis=1))[1:11].tolist()


@pytest.mark.parametrize("block_size", [10_000, 97])
def test_sparse_vectors_have_exact_neighbours_among_those_that_share_a_term(workspace, block_size):
    rng = np.random.default_rng(0)
    dense = (rng.random((500, 3000)) < 3 / np.arange(10, 3010)) * rng.uniform(1, 5, (500, 3000))
    dense[-1] = np.eye(3000)[-1]
    dense[:-1, -1] = 0
    space = ItemVectors.with_direction("cosine", np.arange(500), scipy.sparse.csr_array(dense.astype(np.float32)))
    ids, similarities = pa.array([f"{number:03}" for number in range(500)]), exact_similarities(dense, "cosine")
    *lists, alone = (
        find_neighbours(workspace, space, ids, 20, SearchOptions(block_size=block_size)).sort("item_id").collect()
    )
    labels, scores = (
        np.array([[float(e[name]) for e in row.entries] for row in lists]) for name in ("neighbour_id", "score")
    )
    assert_exact_lists(similarities[:-1], labels.astype(int), scores)
    assert alone.entries == []
