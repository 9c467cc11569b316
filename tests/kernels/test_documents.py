import numpy as np

from plotrec.kernels.documents import document_frequencies, weighted_means
from plotrec.kernels.locality import similar_together

OFFSETS, WORDS = np.array([0, 3, 3, 5]), np.array([0, 1, 0, 1, 2], np.int32)


def test_a_word_counts_once_for_each_document():
    assert document_frequencies(OFFSETS, WORDS, 4).tolist() == [1, 2, 1, 0]


def test_means_damp_repeats_and_leave_an_empty_document_at_zero():
    means = weighted_means(OFFSETS, WORDS, np.eye(3, dtype=np.float32), np.array([1, 2, 6], np.float32))
    first = np.array([1 + np.log(2), 2, 0])
    np.testing.assert_allclose(means, [first / first.sum(), [0, 0, 0], [0, 0.25, 0.75]], rtol=1e-6)


def test_the_locality_order_keeps_every_row_and_gathers_clusters():
    rng = np.random.default_rng(0)
    clusters = rng.integers(4, size=2000)
    points = (10 * np.eye(4)[clusters] + rng.normal(size=(2000, 4))).astype(np.float32)
    order = similar_together(points)
    assert sorted(order) == list(range(2000))
    assert np.count_nonzero(np.diff(clusters[order])) < 100
    assert sorted(similar_together(np.zeros((500, 3), np.float32))) == list(range(500))
