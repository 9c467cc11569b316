import numpy as np
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from plotrec.kernels.lists import heaviest_shared, rerank, strongest_sources

seeds = given(st.integers(0, 1000))


@seeds
def test_reranking_is_greedy_marginal_relevance_with_owed_places(seed):
    rng = np.random.default_rng(seed)
    units, scores = rng.normal(size=(20, 4)).astype(np.float32) / 2, rng.random(20, np.float32)
    pool, is_new, share = rng.integers(-1, 20, (1, 15), np.int32), rng.random(20) < 0.2, rng.choice([0, 0.25, 1])
    picks, _ = rerank(pool, scores[pool], np.float32([0.5]), units, is_new, float(share), 12)
    left, expected = {*pool[pool >= 0]}, []
    while left and len(expected) < 12:
        owed = [own for own in left if is_new[own] and is_new[expected].sum() < int(share * (len(expected) + 1))]
        expected.append(
            max(owed or left, key=lambda own: scores[own] - (units[expected] @ units[own]).max(initial=0) / 2)
        )
        left.remove(expected[-1])
    assert picks[0].tolist() == expected + [-1] * (12 - len(expected))


def heaviest(products):
    order = np.argsort(-products, axis=1, kind="stable")[:, :3]
    return np.where(np.take_along_axis(products, order, axis=1) > 0, order, -1)


@seeds
def test_reasons_are_the_largest_terms_of_a_sum(seed):
    rng = np.random.default_rng(seed)
    rows = scipy.sparse.random_array((8, 12), density=0.4, format="csr", dtype=np.float32, rng=rng)
    (ones, others), dense, parts = rng.integers(8, size=(2, 20)), rows.toarray(), (rows.indptr, rows.indices, rows.data)
    np.testing.assert_array_equal(heaviest_shared(*parts, 12, ones, others, 3), heaviest(dense[ones] * dense[others]))

    vectors = rng.normal(size=(12, 5)).astype(np.float32)
    terms = np.maximum(dense[ones] * (vectors[others] @ vectors.T), 0)
    sources, shares = strongest_sources(*parts, vectors, ones, others, 3)
    np.testing.assert_array_equal(sources, heaviest(terms))
    np.testing.assert_allclose(shares * terms.sum(axis=1, keepdims=True), -np.sort(-terms)[:, :3], atol=1e-5)
