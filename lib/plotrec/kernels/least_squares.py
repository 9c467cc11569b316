"""The arithmetic of weighted least squares for many rows at once, by conjugate gradients (Takács et al. 2011)."""

import numpy as np

from plotrec.kernels.jit import inlined, kernel
from plotrec.kernels.simd import LANES, fma, load, prefetch, splat, store, total

_LOOK_AHEAD = 8


@inlined
def _error(weights: np.ndarray, targets: np.ndarray, target_scale: float, at: int, products: object) -> object:
    return splat(np.float32(target_scale) * targets[at] - weights[at] * total(products))


@kernel
def add_errors(
    offsets: np.ndarray, columns: np.ndarray, weights: np.ndarray, targets: np.ndarray, target_scale: float,
    fixed: np.ndarray, vectors: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """out[r] += sum over row r's entries (c, w, t) of (target_scale * t - w * vectors[r] . fixed[c]) * fixed[c]."""
    width, last = fixed.shape[1], len(columns) - 1
    for row in range(len(offsets) - 1):
        own, at, end = row * width, offsets[row], offsets[row + 1]
        while at + 4 <= end:
            for ahead in range(at + _LOOK_AHEAD, at + _LOOK_AHEAD + 4):
                for d in range(0, width, 16):
                    prefetch(fixed, columns[min(ahead, last)] * width + d)
            f0, f1 = columns[at] * width, columns[at + 1] * width
            f2, f3 = columns[at + 2] * width, columns[at + 3] * width
            s0 = s1 = s2 = s3 = splat(0)
            for d in range(0, width, LANES):
                x = load(vectors, own + d)
                s0, s1 = fma(x, load(fixed, f0 + d), s0), fma(x, load(fixed, f1 + d), s1)
                s2, s3 = fma(x, load(fixed, f2 + d), s2), fma(x, load(fixed, f3 + d), s3)
            e0, e1 = _error(weights, targets, target_scale, at, s0), _error(weights, targets, target_scale, at + 1, s1)
            e2 = _error(weights, targets, target_scale, at + 2, s2)
            e3 = _error(weights, targets, target_scale, at + 3, s3)
            for d in range(0, width, LANES):
                summed = fma(e0, load(fixed, f0 + d), fma(e1, load(fixed, f1 + d), load(out, own + d)))
                store(out, own + d, fma(e2, load(fixed, f2 + d), fma(e3, load(fixed, f3 + d), summed)))
            at += 4
        for rest in range(at, end):
            f0, s0 = columns[rest] * width, splat(0)
            for d in range(0, width, LANES):
                s0 = fma(load(vectors, own + d), load(fixed, f0 + d), s0)
            e0 = _error(weights, targets, target_scale, rest, s0)
            for d in range(0, width, LANES):
                store(out, own + d, fma(e0, load(fixed, f0 + d), load(out, own + d)))


@kernel
def conjugate_step(
    vectors: np.ndarray, residual: np.ndarray, direction: np.ndarray, errors: np.ndarray, ridge: np.ndarray,
    free: np.ndarray, loads: np.ndarray, spread: np.ndarray, first: bool,
) -> None:  # fmt: skip
    """Advance every row's solve of (A + ridge I) x = b by one step, in place.

    On the first call `errors` is b - A x; on later ones it is -A direction. `free` is 1 for a coordinate to
    solve for, and 0 for one to hold still. `loads[row] * spread` is a guess at A's diagonal, to precondition with.
    """
    width, tiny = vectors.shape[1], np.float32(1e-20)
    ease = np.empty(width, np.float32)
    for row in range(len(vectors)):
        x, r, p, e, penalty = vectors[row], residual[row], direction[row], errors[row], ridge[row]
        for d in range(width):
            ease[d] = free[d] * penalty / (penalty + loads[row] * spread[d])
        if first:
            for d in range(width):
                r[d] = e[d] - penalty * x[d]
                p[d] = ease[d] * r[d]
            continue
        before = curvature = after = np.float32(0)
        for d in range(width):
            before += ease[d] * r[d] * r[d]
            curvature += p[d] * (penalty * p[d] - e[d])
        if before < tiny or curvature < tiny:
            continue
        length = before / curvature
        for d in range(width):
            x[d] += length * p[d]
            r[d] -= length * (penalty * p[d] - e[d])
            after += ease[d] * r[d] * r[d]
        for d in range(width):
            p[d] = ease[d] * r[d] + after / before * p[d]
