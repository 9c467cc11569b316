"""Dense linear algebra that several methods share."""

from collections.abc import Callable, Generator

import numpy as np
import scipy.linalg


def inverse(matrix: np.ndarray) -> np.ndarray:
    """Of a symmetric positive definite float32 matrix, which is overwritten."""
    factor, _ = scipy.linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    lower = np.tril(scipy.linalg.lapack.spotri(factor, overwrite_c=True)[0].T)
    whole = lower + lower.T
    np.fill_diagonal(whole, np.diag(lower))
    return whole


def leading_axes(
    apply: Callable[[np.ndarray], np.ndarray], size: int, count: int, iterations: int, seed: int, leads: bool
) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
    """The first eigenvectors, as columns, of a matrix that is a sum over shards, by subspace iteration.

    `apply` multiplies by this shard's part of it. The one shard that `leads` factorises for all.
    """
    shape = size, min(size, count)
    image = np.random.default_rng(seed).standard_normal(shape if leads else 0, np.float32)
    for _ in range(iterations):
        own = np.ascontiguousarray(scipy.linalg.qr(image, mode="economic")[0]) if leads else np.zeros(shape, np.float32)
        basis = (yield own).copy()
        image = yield apply(basis)
    return basis @ np.linalg.eigh(basis.T @ image)[1][:, ::-1]
