"""Matrix factorisation by stochastic gradient descent (Koren, Bell and Volinsky 2009)."""

import numpy as np

from plotrec.kernels.jit import kernel
from plotrec.kernels.simd import LANES, fma, load, splat, store, total


@kernel
def descend(
    offsets: np.ndarray, columns: np.ndarray, targets: np.ndarray, users: np.ndarray, items: np.ndarray,
    user_rates: np.ndarray, item_rates: np.ndarray, ridge: float,
) -> None:  # fmt: skip
    """One step for each rating, user by user and in place. The rates are per coordinate: 0 holds one still."""
    width, shrink = users.shape[1], splat(ridge)
    for user in range(len(offsets) - 1):
        for at in range(offsets[user], offsets[user + 1]):
            own, other, products = user * width, columns[at] * width, splat(0)
            for d in range(0, width, LANES):
                products = fma(load(users, own + d), load(items, other + d), products)
            error = splat(targets[at] - total(products))
            for d in range(0, width, LANES):
                p, q = load(users, own + d), load(items, other + d)
                store(users, own + d, fma(load(user_rates, d), error * q - shrink * p, p))
                store(items, other + d, fma(load(item_rates, d), error * p - shrink * q, q))
