import numpy as np
import pytest
from scipy.special import expit

from plotrec.kernels import word2vec
from plotrec.kernels.random import stream
from plotrec.kernels.simd import aligned_zeros


def random_rows(rng, rows=12, width=20):
    matrix = aligned_zeros(rows, width)
    matrix[:, :width] = rng.normal(0, 0.4, (rows, width))
    return matrix


@pytest.mark.parametrize("seed", range(5))
def test_a_step_follows_the_gradient_of_the_negative_sampling_objective(seed):
    rng = np.random.default_rng(seed)
    inputs, outputs = random_rows(rng), random_rows(rng)
    context, targets = rng.permutation(12)[: seed + 1], rng.integers(12, size=6)
    errors = 0.1 * ((np.arange(6) == 0) - expit(inputs[context] @ outputs[targets].T))
    expected_inputs, expected_outputs = inputs.copy(), outputs.copy()
    expected_inputs[context] += errors @ outputs[targets]
    np.add.at(expected_outputs, targets, errors.T @ inputs[context])

    rates, scratch = np.full(6, 0.1, np.float32), np.zeros(72, np.float32)
    word2vec.ascend(inputs, context, len(context), outputs, targets, 0, rates, scratch)
    np.testing.assert_allclose(inputs, expected_inputs, atol=1e-3)
    np.testing.assert_allclose(outputs, expected_outputs, atol=1e-3)


@pytest.mark.parametrize("cbow", [False, True])
@pytest.mark.parametrize("negatives", [1, 5, 9])
def test_words_that_occur_together_end_up_close(cbow, negatives):
    rng = np.random.default_rng(0)
    words = (rng.integers(6, size=(2000, 10)) + 6 * (np.arange(2000) % 2)[:, None]).astype(np.int32)
    inputs, outputs = random_rows(rng), aligned_zeros(12, 20)
    inputs *= 0.05
    keep, noise = np.ones(12, np.float32), np.arange(12, dtype=np.int32)
    word2vec.train(
        np.arange(2001) * 10, words.ravel(), inputs, outputs, keep, noise, 3, negatives, cbow, 0.02, stream(0)
    )
    centred = inputs - inputs.mean(axis=0)
    same_group = np.equal.outer(np.arange(12) // 6, np.arange(12) // 6)
    assert ((centred @ centred.T > 0) == same_group).all()
    assert not inputs[:, 20:].any()
