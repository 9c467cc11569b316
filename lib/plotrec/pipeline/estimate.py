"""What a run will take, as a pure function of its input's counts and its settings."""

from dataclasses import dataclass

from plotrec.ingest.ratings import SMALLEST_SHARD
from plotrec.models.model import Model
from plotrec.pipeline.costs import BYTES
from plotrec.pipeline.durations import Counts, stage_seconds
from plotrec.pipeline.settings import Settings
from plotrec.spark.workspace import shards_for
from plotrec.text.corpus import MOST_SHARDS
from plotrec.vectors.registry import HYBRID_SPACE, TASTE_SPACE

_SPARSE_WIDTH = 100  # about the numbers that a plot's sparse vector takes, with their places


@dataclass(frozen=True)
class Estimate:
    rows: dict[str, int]
    """For each table, at most."""
    core_hours: dict[str, float | None]
    """For each stage; None where its method's cost has not been measured."""
    driver_gib: float
    core_gib: float

    @property
    def total_core_hours(self) -> float:
        return sum(filter(None, self.core_hours.values()))


def _spaces(counts: Counts, settings: Settings) -> dict[str, tuple[int, int]]:
    """The items and the width of each space that the run computes."""
    vectors, rank, spaces = settings.vectors, settings.models.implicit_als.rank, {}
    for name in vectors.with_foundations(settings.text_spaces) if counts.plots else []:
        own = getattr(vectors, name)
        width = getattr(own, "dimensions", None) or getattr(own, "topics", _SPARSE_WIDTH)
        spaces[name] = counts.plots, max(width) if isinstance(width, list) else width
    if counts.ratings and TASTE_SPACE in vectors.chosen:
        spaces[TASTE_SPACE] = counts.rated_items, rank
    if HYBRID_SPACE in vectors.chosen:
        spaces[HYBRID_SPACE] = counts.items, 3 * _SPARSE_WIDTH * bool(counts.plots) + 2 * rank * bool(counts.ratings)
    return spaces


def _rows(counts: Counts, settings: Settings, spaces: dict[str, tuple[int, int]]) -> dict[str, int]:
    published = [items for name, (items, _) in spaces.items() if name in settings.vectors.chosen]
    length = min(settings.top_k, counts.candidates) * bool(counts.ratings)
    return {
        "neighbours": sum(items * min(settings.top_k, items - 1) for items in published),
        "recommendations": counts.lists * length,
        "predictions": (counts.lists * length if counts.pairs is None else counts.pairs) * counts.explicit,
        "item_vectors": sum(published),
        "items": counts.items,
        "popular": length,
    }


def _core_bytes(counts: Counts, settings: Settings, models: list[Model]) -> float:
    """For the largest task, which is one that trains. It holds every shard that falls to it."""
    forced, words = settings.cluster.shards, min(settings.text.max_terms, counts.tokens // 100)
    text = counts.tokens * BYTES["text: token"] / min(forced or MOST_SHARDS, counts.cores)
    text += words * settings.vectors.word2vec.dimensions * BYTES["text: number in a word vector"]
    if not models:
        return text
    width = max(model.user_width for model in models)
    shared = counts.ratings * BYTES["train: rating"] + counts.users * width * BYTES["train: number in a user's vector"]
    repeated = counts.rated_items * BYTES["train: number in a rated item's vector"]
    repeated += counts.items * BYTES["train: number in an item's vector"]
    tasks = min(forced or shards_for(counts.ratings, SMALLEST_SHARD, counts.cores), counts.cores)
    return max(text, BYTES["train: task"] + shared / tasks + repeated * width)


def estimate(counts: Counts, settings: Settings) -> Estimate:
    spaces = _spaces(counts, settings)
    models = [settings.named(name) for name in settings.trained_models(counts.explicit) if counts.ratings]
    rows = _rows(counts, settings, spaces)
    seconds = stage_seconds(counts, settings, spaces, models, rows)
    hours = {stage: None if own is None else own / 3600 for stage, own in seconds.items()}
    numbers = sum(items * width for items, width in spaces.values())
    numbers += counts.items * sum(model.user_width for model in models)
    memory = numbers * BYTES["driver: number in an item's vectors"], _core_bytes(counts, settings, models)
    driver, core = ((BYTES["process"] + own) / 2**30 for own in memory)
    return Estimate(rows, hours, driver, core)
