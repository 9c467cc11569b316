"""Principal axes."""

import numpy as np

_ROWS_AT_ONCE = 8192
_AXES_SAMPLE = 20_000


def axes_sample(vectors: np.ndarray) -> np.ndarray:
    return vectors[:: 1 + len(vectors) // _AXES_SAMPLE]


def principal_axes(vectors: np.ndarray) -> np.ndarray:
    """A rotation that puts most of each vector's length in its first dimensions, and changes no dot product."""
    sample = axes_sample(vectors).astype(np.float64)
    return np.ascontiguousarray(np.linalg.eigh(sample.T @ sample)[1][:, ::-1])


def rotate(vectors: np.ndarray, axes: np.ndarray) -> np.ndarray:
    rotated = np.empty((len(vectors), axes.shape[1]), np.float32)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        rotated[start : start + _ROWS_AT_ONCE] = vectors[start : start + _ROWS_AT_ONCE] @ axes
    return rotated
