"""Skip-gram and CBOW with negative sampling (Mikolov et al. 2013).

A window's context words share its negatives (Ji et al. 2016), so one update is a small matrix product. Waiting for
rows from memory would then take most of the time, so each noise word serves several windows while it is in the cache.
"""

import numpy as np

from plotrec.kernels.jit import inlined, kernel
from plotrec.kernels.random import advance, below, uniform
from plotrec.kernels.simd import LANES, aligned_zeros, fma, load, load_splat, prefetch, splat, store, total

TARGETS = 6  # output rows updated at once: they and their changes fill twelve registers
_WINDOWS_BETWEEN_USES = 32  # of one noise word: far enough apart to have other words in them
_LOOK_AHEAD = 3
_SATURATION, _SIGMOID_STEPS = 8.0, 1024
_SIGMOID = (1 / (1 + np.exp(-np.linspace(-_SATURATION, _SATURATION, _SIGMOID_STEPS + 1)))).astype(np.float32)


@inlined
def _sigmoid(x: np.float32) -> np.float32:
    step = x * np.float32(_SIGMOID_STEPS / (2 * _SATURATION)) + np.float32(_SIGMOID_STEPS / 2 + 0.5)
    return _SIGMOID[min(max(int(step), 0), _SIGMOID_STEPS)]


@inlined
def _add_to(matrix: np.ndarray, position: int, change: object) -> None:
    store(matrix, position, load(matrix, position) + change)


@inlined
def ascend(
    inputs: np.ndarray, rows: np.ndarray, count: int, outputs: np.ndarray, targets: np.ndarray, first: int,
    rates: np.ndarray, steps: np.ndarray,
) -> None:  # fmt: skip
    """One gradient step for every pair of `rows[:count]` and the six `targets` from `first` on.

    Target 0 is the observed word and the others are noise. `rates` has each target's learning rate.
    """
    width = inputs.shape[1]
    t0, t1, t2 = targets[first] * width, targets[first + 1] * width, targets[first + 2] * width
    t3, t4, t5 = targets[first + 3] * width, targets[first + 4] * width, targets[first + 5] * width
    label = np.float32(first == 0)
    for n in range(count):
        row, at = rows[n] * width, n * TARGETS
        s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
        for d in range(0, width, LANES):
            x = load(inputs, row + d)
            s0, s1 = fma(x, load(outputs, t0 + d), s0), fma(x, load(outputs, t1 + d), s1)
            s2, s3 = fma(x, load(outputs, t2 + d), s2), fma(x, load(outputs, t3 + d), s3)
            s4, s5 = fma(x, load(outputs, t4 + d), s4), fma(x, load(outputs, t5 + d), s5)
        steps[at] = rates[first] * (label - _sigmoid(total(s0)))
        steps[at + 1] = -rates[first + 1] * _sigmoid(total(s1))
        steps[at + 2] = -rates[first + 2] * _sigmoid(total(s2))
        steps[at + 3] = -rates[first + 3] * _sigmoid(total(s3))
        steps[at + 4] = -rates[first + 4] * _sigmoid(total(s4))
        steps[at + 5] = -rates[first + 5] * _sigmoid(total(s5))
    for d in range(0, width, LANES):
        o0, o1, o2 = load(outputs, t0 + d), load(outputs, t1 + d), load(outputs, t2 + d)
        o3, o4, o5 = load(outputs, t3 + d), load(outputs, t4 + d), load(outputs, t5 + d)
        c0 = c1 = c2 = c3 = c4 = c5 = splat(0)
        for n in range(count):
            position, at = rows[n] * width + d, n * TARGETS
            x = load(inputs, position)
            g = load_splat(steps, at)
            c0, moved = fma(g, x, c0), fma(g, o0, x)
            g = load_splat(steps, at + 1)
            c1, moved = fma(g, x, c1), fma(g, o1, moved)
            g = load_splat(steps, at + 2)
            c2, moved = fma(g, x, c2), fma(g, o2, moved)
            g = load_splat(steps, at + 3)
            c3, moved = fma(g, x, c3), fma(g, o3, moved)
            g = load_splat(steps, at + 4)
            c4, moved = fma(g, x, c4), fma(g, o4, moved)
            g = load_splat(steps, at + 5)
            c5, moved = fma(g, x, c5), fma(g, o5, moved)
            store(inputs, position, moved)
        # Added to memory, not to o0..o5, because one word can be drawn twice.
        _add_to(outputs, t0 + d, c0)
        _add_to(outputs, t1 + d, c1)
        _add_to(outputs, t2 + d, c2)
        _add_to(outputs, t3 + d, c3)
        _add_to(outputs, t4 + d, c4)
        _add_to(outputs, t5 + d, c5)


@inlined
def _fetch_row(matrix: np.ndarray, row: int) -> None:
    for d in range(0, matrix.shape[1], 16):
        prefetch(matrix, row * matrix.shape[1] + d)


@kernel
def train(
    offsets: np.ndarray, words: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, keep: np.ndarray,
    noise: np.ndarray, window: int, negatives: int, cbow: bool, rate: float, state: np.uint64,
) -> None:  # fmt: skip
    """One pass over the documents `words[offsets[n]:offsets[n + 1]]`, updating `inputs` and `outputs` in place.

    `keep` is each word's chance of surviving subsampling, and negatives are drawn uniformly from `noise`.
    """
    if len(offsets) < 2:
        return
    width = inputs.shape[1]
    slots = (negatives + TARGETS) // TARGETS * TARGETS
    targets, rates = np.zeros(slots, np.int64), np.zeros(slots, np.float32)
    context, steps = np.zeros(2 * window, np.int64), np.zeros(2 * window * TARGETS, np.float32)
    mean, only_row = aligned_zeros(2, width), np.zeros(1, np.int64)
    kept = np.zeros(np.max(offsets[1:] - offsets[:-1]), np.int64)
    drawn, newest = np.zeros(negatives * _WINDOWS_BETWEEN_USES, np.int64), 0
    for slot in range(len(drawn)):
        state = advance(state)
        drawn[slot] = noise[below(state, len(noise))]

    for document in range(len(offsets) - 1):
        length = 0
        for position in range(offsets[document], offsets[document + 1]):
            state = advance(state)
            kept[length] = words[position]
            length += int(uniform(state) < keep[words[position]])
        for centre in range(length if length > 1 else 0):
            state = advance(state)
            reach, count = 1 + int(below(state, window)), 0
            for position in range(max(0, centre - reach), min(length, centre + reach + 1)):
                if position != centre:
                    context[count] = kept[position]
                    count += 1
            targets[0], rates[0] = kept[centre], rate
            for n in range(negatives):
                # A negative index counts from the end, which makes `drawn` a ring.
                targets[n + 1] = drawn[newest - _LOOK_AHEAD - n * _WINDOWS_BETWEEN_USES]
                rates[n + 1] = rate * (targets[n + 1] != kept[centre])
            state, newest = advance(state), (newest + 1) % len(drawn)
            drawn[newest] = noise[below(state, len(noise))]
            _fetch_row(outputs, drawn[newest - 1])  # the newest is itself still on its way from memory
            _fetch_row(outputs, kept[min(centre + _LOOK_AHEAD, length - 1)])
            _fetch_row(inputs, kept[min(centre + window + 1, length - 1)])

            if cbow:
                for d in range(0, width, LANES):
                    summed = splat(0)
                    for n in range(count):
                        summed = summed + load(inputs, context[n] * width + d)
                    store(mean, d, summed * splat(1 / count))
                    store(mean, width + d, summed * splat(1 / count))
                for first in range(0, slots, TARGETS):
                    ascend(mean, only_row, 1, outputs, targets, first, rates, steps)
                for d in range(0, width, LANES):
                    change = load(mean, d) - load(mean, width + d)
                    for n in range(count):
                        _add_to(inputs, context[n] * width + d, change)
            else:
                for first in range(0, slots, TARGETS):
                    ascend(inputs, context, count, outputs, targets, first, rates, steps)
