"""Scoring by dot product, with a bound on what the dimensions not yet scored can add."""

from typing import Any, NamedTuple

import numpy as np

from plotrec.kernels import topk
from plotrec.kernels.topk import GROUP, PANEL, interleave


class Barred(NamedTuple):
    """Query n may not be given `labels[offsets[n]:offsets[n + 1]]`, which ascend."""

    offsets: np.ndarray
    labels: np.ndarray


def sums_after(values: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For each stop, the sum of `values[:, stop:]`, along the second axis."""
    sums = np.zeros((len(values), len(stops), *values.shape[2:]), np.float32)
    for stretch in reversed(range(len(stops) - 1)):
        sums[:, stretch] = sums[:, stretch + 1] + values[:, stops[stretch] : stops[stretch + 1]].sum(axis=1)
    return sums


class Dot:
    """Scores `left(queries) . right(candidates)`. The tail of that is at most the product of the tails' lengths."""

    _CHECKS: tuple[int, ...] = (24, 56, 96, 144, 208, 320, 512)

    def left(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def right(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def similarities(self, query_rows: np.ndarray, products: np.ndarray) -> np.ndarray:
        return products

    def _stops(self, width: int) -> np.ndarray:
        """After how many dimensions to check the bound. A check costs about as much as ten dimensions."""
        return np.array([*(stop for stop in self._CHECKS if stop < width), width])

    def _tails(self, bunches: np.ndarray) -> np.ndarray:
        width, squares = bunches.shape[1], np.square(bunches)
        rounding = width * 2.0**-22 * squares.sum(axis=1, keepdims=True)  # covers float32's error in the sums
        return np.sqrt(sums_after(squares, self._stops(width)) + rounding)

    def queries(self, rows: Any) -> tuple[np.ndarray, ...]:
        """The rows as `scan` wants them."""
        values = interleave(self.left(rows), GROUP)
        return values, np.tile(np.arange(values.shape[1], dtype=np.int32), (len(values), 1)), self._tails(values)

    def scan(
        self, queries: tuple[np.ndarray, ...], rows: Any, labels: np.ndarray, barred: Barred, at_home: bool,
        heaps: np.ndarray,
    ) -> None:  # fmt: skip
        """Offer one block of candidates to the queries' heaps."""
        panels = interleave(self.right(rows), PANEL)
        arguments: Any = (*queries, panels, self._tails(panels), labels, self._stops(panels.shape[1]), *barred)
        arguments += (at_home, heaps)
        topk.scan(*arguments)
