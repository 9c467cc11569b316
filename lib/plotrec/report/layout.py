"""Places on a map for a few hundred items, by t-SNE (van der Maaten and Hinton 2008)."""

import numpy as np

_STEPS, _EXAGGERATED, _NEAR = 250, 60, 6


def laid_out(similarities: np.ndarray) -> np.ndarray:
    """Two coordinates from 0 to 1 for each row. Affinity falls with a neighbour's rank, so any similarity will do."""
    count = len(similarities)
    affinities = np.exp(-np.argsort(np.argsort(-similarities, axis=1), axis=1) / _NEAR).astype(np.float32)
    np.fill_diagonal(affinities, 0)
    affinities = (affinities + affinities.T) / (2 * affinities.sum() + 1e-30)
    places = np.random.default_rng(0).normal(0, 1e-2, (count, 2)).astype(np.float32)
    speed = np.zeros_like(places)
    for step in range(_STEPS):
        squares = np.square(places).sum(axis=1)
        closeness = 1 / (1 + squares + squares[:, None] - 2 * places @ places.T)
        pulls = (affinities * (4 if step < _EXAGGERATED else 1) - closeness / closeness.sum()) * closeness
        speed = 0.8 * speed - count / 2 * (pulls.sum(axis=1, keepdims=True) * places - pulls @ places)
        places += speed
    return (places - places.min(axis=0)).astype(float) / (np.ptp(places, axis=0) + 1e-9)
