"""The core-seconds that each stage of a run is expected to take."""

from dataclasses import dataclass

from plotrec.models.blend import rehearsal
from plotrec.models.blend.model import Blend
from plotrec.models.factors import FactorModel
from plotrec.models.model import Model
from plotrec.pipeline import trial
from plotrec.pipeline.costs import SECONDS, TEXT_BYTES_A_TOKEN
from plotrec.pipeline.settings import Settings
from plotrec.vectors.attributes import ATTRIBUTES
from plotrec.vectors.registry import HYBRID_SPACE, TASTE_SPACE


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


def _seconds_for_people(
    counts: Counts, settings: Settings, spaces: dict[str, tuple[int, int]], models: list[Model]
) -> dict[str, float]:
    """Of reasons, and of what the report shows."""
    seconds, top = {"sample": counts.items * SECONDS["sample: item"]}, min(settings.reasons.top, settings.top_k)
    if counts.plots:
        seconds["spellings"] = 0
    if top and (explained := settings.vectors.evidence(spaces)):
        seconds["reasons.neighbours"] = len(explained) * counts.plots * top * SECONDS["reasons: neighbour"]
    if top and models and models[0].has_factors:
        seconds["reasons.recommendations"] = counts.lists * top * SECONDS["reasons: recommendation"]
    return seconds


def stage_seconds(
    counts: Counts, settings: Settings, spaces: dict[str, tuple[int, int]], models: list[Model], rows: dict[str, int]
) -> dict[str, float | None]:
    """`spaces` has the items and the width of each, `models` the ranking one first, and `rows` each table's."""
    seconds: dict[str, float | None] = {}
    seconds["ingest"] = counts.tokens * SECONDS["ingest: token"] + counts.ratings * SECONDS["ingest: rating"]
    if counts.plots and ATTRIBUTES in settings.text_spaces:
        seconds[ATTRIBUTES] = counts.plots * SECONDS["attributes: item"]
    if counts.plots:
        seconds["tokens"] = counts.tokens * SECONDS["tokens: token"]
    for name, size in spaces.items():
        seconds |= _space_seconds(counts, settings, name, *size)
    if models:
        seconds |= _model_seconds(counts, settings, models, rows)
    seconds["items"] = counts.items * SECONDS["items: item"]
    if settings.gate.enabled and counts.ratings >= trial.FEWEST_RATINGS:
        seconds["gate"] = min(counts.ratings, trial.MOST_RATINGS) * SECONDS["gate: sampled rating"]
    seconds |= _seconds_for_people(counts, settings, spaces, models)
    seconds["publish"] = sum(rows.values()) * SECONDS["publish: row"]
    return {stage: None if own is None else own + SECONDS["any stage"] for stage, own in seconds.items()}
