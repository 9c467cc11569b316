"""Line charts, as the numbers that a template draws them from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from plotrec.report.topics import Topics

Points = Sequence[tuple[float, float]]
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 350, 10, 180
_TICKS = 4


def _ticks(values: Sequence[float]) -> np.ndarray:
    """Round numbers that enclose these."""
    low, high = min(values), max(values)
    rough = ((high - low) or abs(high) / 10 or 1) / _TICKS
    step = next(step for step in np.array([1, 2, 5, 10]) * 10.0 ** math.floor(math.log10(rough)) if step >= rough)
    first = math.floor(low / step)
    return step * np.arange(first, max(math.ceil(high / step), first + 1) + 1)


@dataclass(frozen=True)
class Chart:
    title: str
    across: str
    lines: dict[str, list[tuple[float, float, str]]]
    """Each point's place in the picture, and its values in words."""
    columns: list[tuple[float, str]]
    rows: list[tuple[float, str]]

    @classmethod
    def of(cls, title: str, across: str, lines: Mapping[str, Points]) -> "Chart":
        xs, ys = (sorted({point[axis] for line in lines.values() for point in line}) for axis in (0, 1))
        marks, levels = xs if len(xs) <= 2 * _TICKS else _ticks(xs).tolist(), _ticks(ys)

        def place(x: float, y: float) -> tuple[float, float]:
            across_page = np.interp(x, [marks[0], marks[-1]], [_LEFT, _RIGHT])
            return round(float(across_page), 1), round(float(np.interp(y, levels[[0, -1]], [_BOTTOM, _TOP])), 1)

        drawn = {name: [(*place(x, y), f"{x:g}: {y:.4g}") for x, y in sorted(own)] for name, own in lines.items()}
        columns, rows = [(place(x, 0)[0], f"{x:g}") for x in marks], [(place(0, y)[1], f"{y:g}") for y in levels]
        return cls(title, across, drawn, columns, rows)


def topic_charts(models: Sequence[Topics]) -> list[Chart]:
    tried = [own for own in models if len(own.trials) > 1]
    return [
        Chart.of(title, "topics", {own.space: [(trial[0], trial[column]) for trial in own.trials] for own in tried})
        for column, title in ((1, "Mean coherence"), (2, "Held-out perplexity"))
        if tried
    ]
