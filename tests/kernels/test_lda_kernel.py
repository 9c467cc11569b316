import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plotrec.arrays import offsets_of, owners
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
        counts, assigned = others.copy(), np.array([0, 1, 2], np.uint8)
        lda.count_topics(words, assigned, counts)
        lda.gibbs_sweep(np.array([0, 0, 3, 3]), words, assigned, counts, topics, 0.5, 0.1, stream(draw))
        drawn[assigned[0]] += 1

    in_document = np.bincount([1, 2], minlength=topics)
    rest = others[:, :topics]
    expected = (
        (in_document + 0.5) * (rest[2] + 0.1) / (rest.sum(axis=0) + np.bincount([0, 1, 2], minlength=topics) + 4 * 0.1)
    )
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


@given(st.lists(st.integers(0, 30), max_size=40))
def test_a_sweep_redraws_every_token_with_its_own_documents_counts(lengths):
    offsets = offsets_of(np.array(lengths, int))
    # Each document has a word and a topic of its own, which with tiny priors it cannot leave.
    words, counts = owners(offsets).astype(np.int32), aligned_zeros(len(lengths) + 1, 41)
    assigned = words.astype(np.uint8)
    assigned[offsets[:-1][np.diff(offsets) > 2]] = 40
    counts[-1] = 100  # no topic is empty, or it would be as good as any
    lda.count_topics(words, assigned, counts)
    lda.gibbs_sweep(offsets, words, assigned, counts, 41, 1e-6, 1e-6, stream(0))
    assert (assigned == words)[np.diff(offsets)[words] > 2].all()
    recounted = aligned_zeros(len(lengths) + 1, 41)
    recounted[-1] = 100
    lda.count_topics(words, assigned, recounted)
    np.testing.assert_array_equal(counts, recounted)
