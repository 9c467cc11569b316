"""Views, which unlike ratings can repeat and grow old."""

import numpy as np
from pydantic import Field
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.ingest.source import Source


class EventsSource(Source):
    min_weight: float = Field(0, ge=0)
    """A view that weighs less than this, or nothing, is neither liked nor seen."""
    half_life_days: float = Field(180, gt=0)
    """A view counts half as much after this long."""

    def counted(self, events: DataFrame) -> DataFrame:
        """The views that count, each with its `weight`."""
        weighed = events if "weight" in events.columns else events.withColumn("weight", F.lit(1.0))
        return weighed.where((F.col("weight") > 0) & (F.col("weight") >= self.min_weight))


def summed_views(starts: np.ndarray, weights: np.ndarray, times: np.ndarray, half_life: float) -> np.ndarray:
    """For each run of one pair's views, oldest first, what their weights add up to at the time of the last."""
    lengths = np.diff(starts, append=len(weights))
    ages = np.repeat(times[starts + lengths - 1], lengths) - times
    return np.add.reduceat(weights * np.exp2(-np.maximum(ages, 0) / half_life), starts)
