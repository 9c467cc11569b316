"""Random numbers for kernels: a stream is a plain integer, so a retried task repeats itself."""

import numpy as np

from plotrec.kernels.jit import inlined


def stream(*keys: int) -> np.uint64:
    """The start of an independent stream for these keys (seed, shard, round, ...)."""
    return np.random.SeedSequence(keys).generate_state(1, np.uint64)[0]


@inlined
def advance(state: np.uint64) -> np.uint64:
    """Knuth's 64-bit linear congruential step. Only the high bits are any good, and only they are used."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@inlined
def uniform(state: np.uint64) -> np.float32:
    """A number in [0, 1)."""
    return np.float32(np.int64(state >> np.uint64(40))) * np.float32(2.0**-24)


@inlined
def below(state: np.uint64, limit: int) -> np.int64:
    """An integer in [0, limit), for a limit under 2**32."""
    return np.int64(((state >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))
