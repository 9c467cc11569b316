"""What the topic samplers share. Topic rows are float32, padded to whole registers; counts are exact up to 2**24."""

import numpy as np

from plotrec.kernels.jit import inlined
from plotrec.kernels.random import uniform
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
def draw_lane(lanes: object, state: np.uint64) -> int:
    """A topic is drawn in two steps. This is the first: a lane, in proportion to the sum of its topics' weights."""
    cumulative = running_total(lanes)
    return lowest_lane(at_least(cumulative, splat(uniform(state)) * last_lane(cumulative)) | 1 << LANES - 1)


@inlined
def draw_topic(running: np.ndarray, first: int, used: int, topics: int, state: np.uint64) -> np.uint64:
    """One of a lane's topics. From `first` on, every LANES places of `running` have its sum after one more of them."""
    topic, point = first % LANES, uniform(state) * running[np.uint64(first + used - LANES)]
    for d in range(0, used - LANES, LANES):
        topic += LANES * (running[np.uint64(first + d)] < point)
    return np.uint64(min(topic, topics - 1))
