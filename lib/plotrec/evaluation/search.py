"""The settings that a grid or random search tries."""

import itertools
import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from plotrec.options import Options

MOST_TRIALS = 1000


class Range(Options):
    """Drawn evenly in the logarithm if `low` is above 0, and as whole numbers if both ends are written so."""

    low: int | float
    high: int | float

    def draw(self, rng: np.random.Generator) -> float:
        share = rng.random()
        on_logs = min(self.low, self.high) > 0
        value = self.low * (self.high / self.low) ** share if on_logs else self.low + share * (self.high - self.low)
        return round(value) if isinstance(self.low, int) and isinstance(self.high, int) else float(f"{value:.3g}")


Choices = dict[str, Annotated[list[Any], Field(min_length=1)] | Range]


def settings_to_try(choices: Choices, samples: int | None, seed: int) -> list[dict[str, Any]]:
    """The whole grid, or up to `samples` different draws from it."""
    lists = [values for values in choices.values() if isinstance(values, list)]
    if samples is None:
        if len(lists) < len(choices):
            raise ValueError("a range needs `samples`")
        if math.prod(map(len, lists)) > MOST_TRIALS:
            raise ValueError(f"the grid has more than {MOST_TRIALS} points; set `samples`")
        return [dict(zip(choices, point, strict=True)) for point in itertools.product(*lists)]

    rng, drawn = np.random.default_rng(seed), {}
    for _ in range(20 * samples):
        point = {
            name: values[rng.integers(len(values))] if isinstance(values, list) else values.draw(rng)
            for name, values in choices.items()
        }
        drawn[repr(point)] = point
    return list(drawn.values())[:samples]
