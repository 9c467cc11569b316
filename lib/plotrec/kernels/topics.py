"""What the topic samplers share. Topic rows are float32, padded to whole registers; counts are exact up to 2**24."""

import numpy as np

from plotrec.kernels.jit import inlined
from plotrec.kernels.random import advance, uniform
from plotrec.kernels.simd import LANES, at_least, last_lane, lowest_lane, running_total, splat


@inlined
def topic_sizes(counts: np.ndarray) -> np.ndarray:
    sizes = np.zeros(counts.shape[1])
    for word in range(len(counts)):
        for topic in range(len(sizes)):
            sizes[topic] += counts[word, topic]
    return sizes


@inlined
def one_hot(width: int) -> np.ndarray:
    """Read from `width - k` on, this is 1 at topic k only. Subtracting it beats a store that a load must wait for."""
    row = np.zeros(2 * width, np.float32)
    row[width] = 1
    return row


@inlined
def draw(running: np.ndarray, lanes: object, used: int, topics: int, state: np.uint64) -> np.uint64:
    """A topic, in proportion to its weight: first a lane, then one of the topics that the lane has summed.

    `running` has each lane's sum after each register of weights, and `lanes` is the last of those.
    """
    cumulative = running_total(lanes)
    topic = lane = lowest_lane(at_least(cumulative, splat(uniform(state)) * last_lane(cumulative)) | 1 << LANES - 1)
    point = uniform(advance(state ^ state >> np.uint64(32))) * running[np.uint64(used - LANES + lane)]
    for d in range(0, used - LANES, LANES):
        topic += LANES * (running[np.uint64(d + lane)] < point)
    return np.uint64(min(topic, topics - 1))
