import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from plotrec.search.neighbours import find_neighbours
from plotrec.search.topk import SearchOptions
from plotrec.vectors.hybrid import Hybrid
from plotrec.vectors.space import ItemVectors
from support import exact_similarities


def ingredients(seed, count):
    """Each space lacks some of the items."""
    rng = np.random.default_rng(seed)

    def space(vectors):
        items = np.flatnonzero((rng.random(count) < 0.8) | (np.arange(count) < 2))
        return ItemVectors.with_direction("cosine", items, vectors.astype(np.float32)[items])

    def sparse(width, each):
        places = (np.repeat(np.arange(count), each), rng.integers(width, size=count * each))
        return scipy.sparse.csr_array((0.1 + rng.random(count * each), places), (count, width))

    content = {
        "word2vec": space(rng.normal(size=(count, 30))),
        "tfidf": space(sparse(400, 8)),
        "attributes.genres": space(sparse(6, 1)),
        "attributes.cast": space(sparse(300, 3)),
    }
    return content, space(rng.normal(size=(count, 10))), rng.integers(1, 200, count)


def test_the_cosine_is_the_weighted_sum_of_the_cosines_of_the_parts():
    (content, taste, counts), hybrid = ingredients(0, 200), Hybrid()
    space = hybrid.blend(content, taste, counts)
    weights = [hybrid.meaning, hybrid.words, hybrid.genres, hybrid.cast, hybrid.taste]
    rows = [scipy.sparse.csr_array(own.unit_rows(space.items)).toarray() for own in [*content.values(), taste]]
    rows[-1] *= (counts / (counts + hybrid.half_taste_at))[space.items, None]
    expected = sum(weight * own @ own.T for weight, own in zip(weights, rows, strict=True)) / sum(weights)
    np.fill_diagonal(expected, -np.inf)
    np.testing.assert_allclose(exact_similarities(space.vectors, "cosine"), expected, atol=1e-5)


def test_a_long_plot_keeps_its_heaviest_terms():
    words = ItemVectors("cosine", np.arange(2), scipy.sparse.csr_array(np.float32([[1, 4, 2, 3], [0, 0, 5, 0]])))
    space = Hybrid(terms=2).blend({"tfidf": words}, None, np.zeros(2))
    np.testing.assert_allclose(space.vectors.toarray()[:, :4], [[0, 0.8, 0, 0.6], [0, 0, 1, 0]], atol=1e-6)


@pytest.mark.parametrize("known", ["everything", "taste", "words"])
@settings(max_examples=6)
@given(seed=st.integers(0, 10**6), count=st.integers(5, 1500), blocks=st.integers(1, 6), k=st.integers(1, 40))
def test_neighbours_equal_brute_force(workspace, known, seed, count, blocks, k):
    content, taste, counts = ingredients(seed, count)
    given = {"everything": (content, taste), "taste": ({}, taste), "words": ({"tfidf": content["tfidf"]}, None)}
    space, ids = Hybrid().blend(*given[known], counts), pa.array([f"{item:05}" for item in range(count)])
    frame = find_neighbours(workspace, space, ids, k, SearchOptions(block_size=-(-count // blocks)))
    lists = frame.toArrow().sort_by("item_id")["entries"].to_pylist()
    for truth, entries in zip(exact_similarities(space.vectors, "cosine"), lists, strict=True):
        entries = [entry for entry in entries if entry["score"] > 1e-6]
        rows = np.searchsorted(space.items, [int(entry["neighbour_id"]) for entry in entries])
        assert len(set(rows)) == len(rows)
        np.testing.assert_allclose([entry["score"] for entry in entries], truth[rows], atol=2e-5)
        np.testing.assert_allclose(truth[rows], -np.sort(-truth[truth > 1e-6])[:k], atol=2e-5)
