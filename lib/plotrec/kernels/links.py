"""What two linked users have in common."""

import numpy as np

from plotrec.kernels.jit import kernel


@kernel
def compare_linked(
    link_offsets: np.ndarray, friends: np.ndarray, offsets: np.ndarray, columns: np.ndarray, values: np.ndarray,
    their_offsets: np.ndarray, their_columns: np.ndarray, their_values: np.ndarray, width: int,
) -> np.ndarray:  # fmt: skip
    """For each link, over the columns that both sparse rows have: their number, and the sums of xy, xx and yy."""
    sums, places = np.zeros((len(friends), 4), np.float32), np.full(width, -1, np.int64)
    for user in range(len(offsets) - 1):
        for at in range(offsets[user], offsets[user + 1]):
            places[columns[at]] = at
        for link in range(link_offsets[user], link_offsets[user + 1]):
            for theirs in range(their_offsets[friends[link]], their_offsets[friends[link] + 1]):
                at = places[their_columns[theirs]]
                if at >= offsets[user]:
                    x, y = values[at], their_values[theirs]
                    sums[link, 0] += 1
                    sums[link, 1] += x * y
                    sums[link, 2] += x * x
                    sums[link, 3] += y * y
    return sums
