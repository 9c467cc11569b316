"""The settings of `plotrec evaluate`: which models compete, on what, and by which metrics."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator, model_validator

from plotrec.errors import InputError
from plotrec.evaluation.metrics import Metric
from plotrec.evaluation.search import MOST_TRIALS, Choices, settings_to_try
from plotrec.evaluation.splits import Split
from plotrec.models.model import Model
from plotrec.models.registry import ModelName, ModelOptions
from plotrec.options import Options, explain

_CONTROLS = ("popularity", "random")


class Entry(Options):
    model: ModelName
    label: str | None = None
    set: dict[str, Any] = {}
    search: Choices = {}
    samples: int | None = Field(None, ge=1, le=MOST_TRIALS)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"model": given} if isinstance(given, str) else given


@dataclass(frozen=True)
class Contender:
    label: str
    variants: list[Model]
    """More than one if there is a search; none for the `lists` input."""

    def supports(self, metric: Metric) -> bool:
        if not self.variants:
            return bool(metric.k)
        return self.variants[0].predicts_ratings or not metric.is_of_ratings


class EvaluateOptions(Options):
    models: list[Entry] | None = None
    """The [models to compare](evaluation.md#models). Unset: those that `plotrec run` would use."""
    metrics: list[str] | None = Field(None, min_length=1)
    """Unset: `ndcg@10`, `recall@10` and `coverage@10`, and `rmse` for explicit ratings."""
    among: Literal["catalogue", "test_items"] = "catalogue"
    """Rank all unseen candidates, or only the items that are held out for that user."""
    liked: float | None = None
    """The lowest rating that ranking metrics count as relevant. Unset: every held-out rating is."""
    controls: bool = True
    """Add `popularity` and `random` to the models."""
    split: Split = Split()

    @field_validator("metrics")
    @classmethod
    def _are_known(cls, metrics: list[str] | None) -> list[str] | None:
        return metrics and [str(Metric.parse(metric)) for metric in dict.fromkeys(metrics)]

    def chosen_metrics(self, explicit: bool) -> list[Metric]:
        usual = ["rmse"] * explicit + ["ndcg@10", "recall@10", "coverage@10"]
        return [Metric.parse(metric) for metric in self.metrics or usual]

    def contenders(self, base: ModelOptions, usual: list[str], seed: int) -> list[Contender]:
        """`base` has the settings that an entry starts from, and `usual` the models to take if none are named."""
        entries = [Entry(model=name) for name in usual] if self.models is None else self.models
        contenders = [_contender(entry, base, seed) for entry in entries]
        labels = [contender.label for contender in contenders]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"setting evaluate.models: has {repeated[0]} twice; give one a label")
        controls = [name for name in _CONTROLS if self.controls and name not in labels]
        return contenders + [Contender(name, [getattr(base, name)]) for name in controls]


def _contender(entry: Entry, base: ModelOptions, seed: int) -> Contender:
    label = entry.label or " ".join([entry.model, *(f"{name}={value}" for name, value in entry.set.items())])
    start: Model = getattr(base, entry.model)
    try:
        points = settings_to_try(entry.search, entry.samples, seed)
        return Contender(label, [start.model_validate(dict(start) | entry.set | point) for point in points])
    except ValidationError as error:
        raise InputError(f"evaluate.models, {label}: {explain(error, type(start))}") from None
    except ValueError as error:
        raise InputError(f"evaluate.models, {label}: {error}") from None
