import numpy as np

from plotrec.kernels.merging import agree, to_changes


def test_orthogonal_changes_add_up_and_equal_ones_count_once_and_a_half():
    agreed = np.random.default_rng(0).normal(size=(3, 20)).astype(np.float32)
    changes = np.zeros((4, 3, 20), np.float32)
    changes[:, 0, :4], changes[:, 1] = np.eye(4), 0.5
    copies = agreed + changes
    expected = agreed + np.array([changes[:, 0].sum(axis=0), 1.5 * changes[0, 1], np.zeros(20)])

    squares = sum(to_changes(copy, agreed) for copy in copies)
    np.testing.assert_allclose(copies, changes, atol=1e-6)
    agree(agreed, copies.sum(axis=0), squares)
    np.testing.assert_allclose(agreed, expected, atol=1e-5)
