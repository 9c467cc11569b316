import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from plotrec.arrays import offsets_of
from plotrec.search.metrics import Dot
from plotrec.search.topk import Barred, top_k
from support import assert_exact_lists


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 300), st.integers(1, 70), st.integers(1, 400))
def test_whole_number_scores_rank_exactly_with_ties_to_the_lower_label(seed, queries, count, width, block_size):
    rng, k = np.random.default_rng(seed), 1 + seed % 20
    rows, candidates = (rng.integers(-2, 3, (size, width)).astype(np.float32) for size in (queries, count))
    labels, is_barred = rng.permutation(count), rng.random((queries, count)) < rng.random((queries, 1)) * 1.2
    barred = Barred(offsets_of(is_barred.sum(axis=1)), np.nonzero(is_barred)[1])
    ranking = top_k(Dot(), rows, barred, lambda: {"rows": candidates[labels], "labels": labels}, k, block_size)
    for scores, banned, found, found_scores in zip(rows @ candidates.T, is_barred, *ranking, strict=True):
        expected = [label for label in np.argsort(-scores, kind="stable") if not banned[label]][:k]
        assert found.tolist() == expected + [-1] * (len(found) - len(expected))
        assert found_scores[: len(expected)].tolist() == scores[expected].tolist()


def test_pruning_keeps_a_match_that_only_the_last_dimension_shows():
    rng = np.random.default_rng(0)
    candidates = (rng.normal(size=(3000, 200)) * 0.9 ** np.arange(200)).astype(np.float32)
    rows = candidates[:30].copy()
    rows[:, -1], candidates[-1] = 1, 50 * np.eye(200)[-1]
    nothing = Barred(np.zeros(31), np.zeros(0))
    ranking = top_k(Dot(), rows, nothing, lambda: {"rows": candidates, "labels": np.arange(3000)}, 5, 512)
    assert (ranking.labels[:, 0] == 2999).all()
    assert_exact_lists(rows.astype(float) @ candidates.T, *ranking)


def test_extreme_values_rank_as_numpy_ranks_them():
    """Rows of equal size make the largest sums of bytes; a few huge dimensions round all others to nothing."""
    rng = np.random.default_rng(0)
    signs, noise = np.where(rng.random((700, 301)) < 0.9, 1, -1), rng.integers(-9, 10, (700, 301))
    for rows in (signs, noise, noise + 1000 * (np.arange(301) < 2)):
        candidates, nothing = {"rows": rows.astype(np.float32), "labels": np.arange(700)}, Barred(np.zeros(101), [])
        ranking = top_k(Dot(), candidates["rows"][:100], nothing, candidates.copy, 20, 512)
        assert np.array_equal(ranking.labels, np.argsort(-rows[:100] @ rows.T, axis=1, kind="stable")[:, :20])
