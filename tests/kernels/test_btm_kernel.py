import numpy as np
import pytest

from plotrec.kernels import btm
from plotrec.kernels.random import stream
from plotrec.kernels.simd import aligned_zeros


@pytest.mark.parametrize("topics", [3, 21])
def test_a_biterm_is_drawn_from_the_collapsed_conditional(topics):
    draws, others, drawn = 20_000, aligned_zeros(4, topics), np.zeros(topics)
    others[:, :topics] = np.random.default_rng(topics).integers(9, size=(4, topics))
    others[0, :topics] += 2000  # so that reading n_k before the biterm leaves it makes no difference
    text = np.array([0, 3]), np.array([2, 1, 1], np.int32), 2
    assert btm.pair_count(text[0], 2) == 2
    for draw in range(draws):
        counts, assigned = others.copy(), np.array([1, 0], np.uint8)
        btm.count_topics(*text, assigned, counts)
        btm.gibbs_sweep(*text, assigned, counts, topics, 0.5, 0.1, stream(draw))
        drawn[assigned[0]] += 1

    rest, mass = others[:, :topics], others.sum(axis=0)[:topics] + 4 * 0.1
    expected = (rest.sum(axis=0) / 2 + 0.5) * (rest[2] + 0.1) * (rest[1] + 0.1) / (mass * (mass + 1))
    np.testing.assert_allclose(drawn / draws, expected / expected.sum(), atol=0.012)
    btm.count_topics(*text, assigned, others)
    np.testing.assert_array_equal(counts, others)


def test_inference_averages_over_the_biterms_in_the_window():
    rng, topics, shares = np.random.default_rng(0), aligned_zeros(9, 5), aligned_zeros(1, 5)[0]
    topics[:, :5], shares[:5] = rng.dirichlet(np.ones(9), 5).T, rng.dirichlet(np.ones(5))
    words = np.array([4, 1, 1, 8, 2, 7], np.int32)
    pairs = [(a, b) for i, a in enumerate(words[:5]) for b in words[:5][i + 1 : i + 3] if a != b]
    joint = np.array([shares * topics[a] * topics[b] for a, b in pairs] + [shares * topics[7]])
    joint /= joint.sum(axis=1, keepdims=True)
    found = btm.infer(np.array([0, 5, 6, 6]), words, 3, topics, shares)
    np.testing.assert_allclose(found, [joint[:-1].mean(axis=0), joint[-1], shares], rtol=1e-5)
