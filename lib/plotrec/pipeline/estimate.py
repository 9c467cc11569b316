"""What a run will take, as a pure function of its input's counts and its settings."""

from dataclasses import dataclass

from plotrec.ingest.ratings import SMALLEST_SHARD
from plotrec.models.blend import rehearsal
from plotrec.models.blend.model import Blend
from plotrec.models.factors import FactorModel
from plotrec.models.model import Model
from plotrec.pipeline.costs import BYTES, SECONDS, TEXT_BYTES_A_TOKEN
from plotrec.pipeline.settings import Settings
from plotrec.spark.workspace import shards_for
from plotrec.text.corpus import MOST_SHARDS
from plotrec.vectors.registry import HYBRID_SPACE, TASTE_SPACE

_SPARSE_WIDTH = 100  # about the numbers that a plot's sparse vector takes, with their places


@dataclass(frozen=True)
class Counts:
    cores: int
    items: int
    """Listed or rated."""
    plots: int
    text_bytes: int
    """Of the plots and the corpus."""
    ratings: int
    """Pairs of a user and an item that they rated or viewed."""
    users: int
    rated_items: int
    candidates: int
    lists: int
    explicit: bool = True
    pairs: int | None = None

    @property
    def tokens(self) -> int:
        return int(self.text_bytes / TEXT_BYTES_A_TOKEN)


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


def _space_seconds(counts: Counts, settings: Settings, name: str, items: int, width: int) -> dict[str, float | None]:
    tokens, vectors = counts.tokens, settings.vectors
    building = {
        "word2vec": tokens * vectors.word2vec.epochs_for(tokens) * width * SECONDS["word2vec: token, epoch, dimension"],
        "lda": tokens * vectors.lda.sweeps * width * SECONDS["lda: token, sweep, topic"],
        "tfidf": tokens * SECONDS["tfidf: token"],
        TASTE_SPACE: items * SECONDS["als: item"],
        HYBRID_SPACE: items * SECONDS["hybrid: item"],
    }
    seconds, own = {f"vectors.{name}": building.get(name)}, getattr(vectors, name, None)
    if name in vectors.chosen:
        a_pair = None
        if name == HYBRID_SPACE:
            a_pair = SECONDS["hybrid neighbours: pair"]
        elif hasattr(own, "topics"):
            a_pair = width * SECONDS["topic neighbours: pair, topic"]
        elif name == TASTE_SPACE or hasattr(own, "dimensions"):
            a_pair = width * SECONDS["cosine neighbours: pair, dimension"]
        seconds[f"neighbours.{name}"] = a_pair and a_pair * items**2
    return seconds


def _training_seconds(counts: Counts, model: Model) -> float | None:
    if isinstance(model, Blend):
        sweeps = model.sweeps_for(counts.ratings) * counts.explicit
        return (
            counts.ratings * (SECONDS["blend: rating"] + sweeps * SECONDS["blend: rating, sweep"])
            + counts.users * (SECONDS["blend: user"] + sweeps * SECONDS["blend: user, sweep"])
            + min(counts.ratings, rehearsal.MOST_RATINGS) * SECONDS["blend: rehearsed rating"]
            + counts.plots * SECONDS["blend: item with content"]
        )
    if not isinstance(model, FactorModel) or not hasattr(model, "iterations"):
        return None
    a_factor = counts.ratings * SECONDS["factors: rating, iteration, factor"]
    a_factor += counts.users * SECONDS["factors: user, iteration, factor"]
    return model.iterations * model.user_width * a_factor


def _model_seconds(
    counts: Counts, settings: Settings, models: list[Model], rows: dict[str, int]
) -> dict[str, float | None]:
    training, ranking = [_training_seconds(counts, model) for model in models], models[0]
    seconds = {"train": None if None in training else sum(filter(None, training)), "recommend": None}
    if isinstance(ranking, Blend | FactorModel):
        rank = (ranking.taste if isinstance(ranking, Blend) else ranking).user_width
        searching = counts.lists * counts.candidates * rank * SECONDS["recommend: user, candidate, factor"]
        seconds["recommend"] = searching + rows["recommendations"] * SECONDS["recommend: row"]
    if counts.explicit:
        is_measured = isinstance(settings.named(settings.rating_model), Blend | FactorModel)
        seconds["predict"] = rows["predictions"] * SECONDS["predict: row"] if is_measured else None
    return seconds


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
    models = [settings.named(name) for name in settings.trained_models(counts.explicit)[0] if counts.ratings]
    rows = _rows(counts, settings, spaces)
    seconds: dict[str, float | None] = {}
    seconds["ingest"] = counts.tokens * SECONDS["ingest: token"] + counts.ratings * SECONDS["ingest: rating"]
    if counts.plots:
        seconds["attributes"] = counts.plots * SECONDS["attributes: item"]
        seconds["tokens"] = counts.tokens * SECONDS["tokens: token"]
    for name, size in spaces.items():
        seconds |= _space_seconds(counts, settings, name, *size)
    if models:
        seconds |= _model_seconds(counts, settings, models, rows)
    seconds["publish"] = sum(rows.values()) * SECONDS["publish: row"]

    hours = {stage: None if own is None else (own + SECONDS["any stage"]) / 3600 for stage, own in seconds.items()}
    numbers = sum(items * width for items, width in spaces.values())
    numbers += counts.items * sum(model.user_width for model in models)
    memory = numbers * BYTES["driver: number in an item's vectors"], _core_bytes(counts, settings, models)
    driver, core = ((BYTES["process"] + own) / 2**30 for own in memory)
    return Estimate(rows, hours, driver, core)
