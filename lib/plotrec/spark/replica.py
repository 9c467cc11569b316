"""A shard's copy of a matrix that all shards train at once by gradient descent."""

from collections.abc import Generator

import numpy as np

from plotrec.kernels.merging import agree, to_changes

_MERGE_AFTER_USES = 50
_LONGEST_PERIOD = 64
_ROWS_AT_ONCE = 1024


class Replica:
    """`uses` is how often all shards together update each row in a round. Rows come most used first."""

    def __init__(self, rows: np.ndarray, uses: np.ndarray, shards: int) -> None:
        self.rows, self._shards = rows, shards
        self._agreed = rows.copy() if shards > 1 else rows
        # Periods are powers of two, so the rows that are due in a round are always the first ones.
        periods = np.clip(_MERGE_AFTER_USES / np.minimum.accumulate(uses), 1, _LONGEST_PERIOD)
        self._periods = 2 ** np.log2(periods).astype(int)

    def merge(self, rounds_done: int, rounds: int) -> Generator[np.ndarray, np.ndarray, None]:
        """Exchange the changes to the rows that are due."""
        if self._shards == 1:
            return
        due = np.searchsorted(self._periods, rounds_done & -rounds_done if rounds_done < rounds else np.inf, "right")
        for start in range(0, due, _ROWS_AT_ONCE):
            part = slice(start, min(start + _ROWS_AT_ONCE, due))
            rows, agreed = self.rows[part], self._agreed[part]
            squares = (yield to_changes(rows, agreed)).copy()
            agree(agreed, (yield rows), squares)
            rows[:] = agreed
