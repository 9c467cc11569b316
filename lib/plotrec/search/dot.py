"""Scoring by dot product."""

from typing import Any, NamedTuple

import numpy as np

from plotrec.kernels import topk
from plotrec.kernels.rounding import PER_LANE, round_candidates, round_queries
from plotrec.kernels.topk import CLUSTER, GROUP, PANEL


class Barred(NamedTuple):
    """Query n may not be given `labels[offsets[n]:offsets[n + 1]]`, which ascend."""

    offsets: np.ndarray
    labels: np.ndarray


class Dot:
    """Scores `left(queries) . right(candidates)`."""

    _CHECKS: tuple[int, ...] = (64, 128, 192, 256, 384, 512)

    def left(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def right(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def similarities(self, query_rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return products

    def typical(self, means: np.ndarray) -> np.ndarray:
        """Rows that stand for clusters with these means."""
        return means

    def _stops(self, width: int) -> np.ndarray:
        """After how many steps to check the bound."""
        return -(-np.array([*(stop for stop in self._CHECKS if stop < 0.9 * width), width]) // PER_LANE)

    def queries(self, rows: Any) -> Any:
        """The rows as `scan` wants them."""
        rows = self.left(rows)
        return round_queries(rows, GROUP, self._stops(rows.shape[1]))

    def scan(
        self, queries: Any, rows: Any, labels: np.ndarray, barred: Barred, at_home: bool, heaps: np.ndarray
    ) -> None:
        """Offer one block of candidates to the queries' heaps."""
        everything = np.ones((len(queries.lanes), -(-len(labels) // CLUSTER)), bool)
        self.scan_clusters(queries, rows, labels, everything, barred, at_home, heaps)

    def scan_clusters(
        self, queries: Any, rows: Any, labels: np.ndarray, wanted: np.ndarray, barred: Barred, at_home: bool,
        heaps: np.ndarray,
    ) -> None:  # fmt: skip
        """Like `scan`, but each group of queries meets only the clusters that its row of `wanted` marks."""
        rows = self.right(rows)
        stops = self._stops(rows.shape[1])
        topk.scan(queries, round_candidates(rows, PANEL, stops), labels, stops, wanted, *barred, at_home, heaps)
