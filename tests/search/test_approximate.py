import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse

from plotrec.search.neighbours import find_neighbours
from plotrec.search.topk import SearchOptions
from plotrec.vectors.space import DENSE_WIDTH, ItemVectors, lengths
from support import exact_similarities

COUNT, K = 4003, 10


def space_of(kind):
    rng = np.random.default_rng(3)
    themes = rng.integers(60, size=COUNT)
    dense = (rng.normal(size=(60, 24))[themes] + 0.9 * rng.normal(size=(COUNT, 24))).astype(np.float32)
    if kind in ("cosine", "kl"):
        vectors = dense if kind == "cosine" else np.exp(dense) / np.exp(dense).sum(axis=1, keepdims=True)
        return ItemVectors(kind, np.arange(COUNT), vectors), exact_similarities(vectors, kind)
    words = rng.lognormal(size=(COUNT, 900)) * (rng.random((COUNT, 900)) < 0.01)
    rows = np.hstack([dense, words]) if kind == "mixed" else words + np.eye(900)[themes]
    rows = (rows / lengths(rows)[:, None]).astype(np.float32)
    parts = {DENSE_WIDTH: np.array([24])} if kind == "mixed" else {}
    return ItemVectors("cosine", np.arange(COUNT), scipy.sparse.csr_array(rows), parts), rows @ rows.T


def search(workspace, space, **options):
    recalls, ids = [], pa.array([f"{number:05}" for number in range(COUNT)])
    frame = find_neighbours(workspace, space, ids, K, SearchOptions(approximate=True, **options), recalls.append)
    lists = frame.toArrow().sort_by("item_id")["entries"].combine_chunks().flatten()
    labels, scores = lists.field("neighbour_id").cast(pa.int32()), lists.field("score")
    return labels.to_numpy().reshape(COUNT, K), scores.to_numpy().reshape(COUNT, K), recalls


@pytest.mark.parametrize("kind", ["cosine", "kl", "sparse", "mixed"])
def test_scores_are_exact_and_the_reported_recall_is_that_of_the_lists(workspace, kind):
    space, similarities = space_of(kind)
    np.fill_diagonal(similarities, -np.inf)
    labels, scores, (reported,) = search(workspace, space, candidates=500)
    true_scores = np.take_along_axis(similarities, labels, axis=1)
    recall = np.mean(true_scores >= np.sort(similarities)[:, [-K]] - 1e-6)
    assert np.allclose(scores, true_scores, atol=1e-4)
    assert all(len(set(row)) == K for row in labels)
    assert 0.6 < recall < 1
    assert reported == pytest.approx(recall, abs=0.02)


def test_block_size_changes_nothing(workspace):
    space = space_of("cosine")[0]
    whole, in_blocks = (search(workspace, space, candidates=500, block_size=size) for size in (16_384, 700))
    assert np.array_equal(whole[0], in_blocks[0])
    assert whole[2] == in_blocks[2]


def test_a_space_with_no_more_items_than_candidates_is_searched_exactly(workspace):
    space, similarities = space_of("cosine")
    np.fill_diagonal(similarities, -np.inf)
    _, scores, recalls = search(workspace, space, candidates=COUNT)
    assert np.allclose(scores, np.sort(similarities)[:, : -K - 1 : -1], atol=1e-5)
    assert not recalls
