import numpy as np
import pytest

from plotrec.kernels import lda
from plotrec.kernels.random import stream
from plotrec.kernels.simd import aligned_zeros


@pytest.mark.parametrize("topics", [3, 16, 21])
def test_a_token_is_drawn_from_the_collapsed_conditional(topics):
    rng, draws = np.random.default_rng(topics), 20_000
    others = aligned_zeros(4, topics)
    others[:, :topics] = rng.integers(9, size=(4, topics))
    words, drawn = np.array([2, 1, 1], np.int32), np.zeros(topics)
    for draw in range(draws):
        counts, assigned = others.copy(), np.array([0, 1, 2], np.int16)
        lda.count_topics(words, assigned, counts)
        lda.gibbs_sweep(np.array([0, 3]), words, assigned, counts, topics, 0.5, 0.1, stream(draw))
        drawn[assigned[0]] += 1

    in_document = np.bincount([1, 2], minlength=topics)
    rest = others[:, :topics]
    expected = (in_document + 0.5) * (rest[2] + 0.1) / (rest.sum(axis=0) + in_document + 4 * 0.1)
    np.testing.assert_allclose(drawn / draws, expected / expected.sum(), atol=0.012)
    lda.count_topics(words, assigned, others)
    np.testing.assert_array_equal(counts, others)


def test_inference_matches_plain_em():
    rng = np.random.default_rng(0)
    topics = aligned_zeros(30, 5)
    topics[:, :5] = rng.dirichlet(np.full(30, 0.5), 5).T
    words, shares = rng.integers(30, size=40).astype(np.int32), np.ones(5)
    for _ in range(10):
        joint = topics[words, :5] * shares
        shares = (joint / joint.sum(axis=1, keepdims=True)).sum(axis=0) + 0.1
    result = lda.infer(np.array([0, 40, 40]), words, topics, 5, 0.1, 10)
    np.testing.assert_allclose(result, [shares / shares.sum(), np.full(5, 0.2)], rtol=1e-4)
