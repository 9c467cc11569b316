"""All settings of a run."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from plotrec.ingest.choosing import InputOptions
from plotrec.models.model import Model
from plotrec.models.registry import ModelName, ModelOptions
from plotrec.options import Options
from plotrec.pipeline.contest import EvaluateOptions
from plotrec.pipeline.gate import GateOptions
from plotrec.pipeline.rebuild import RebuildOptions
from plotrec.search.topk import SearchOptions
from plotrec.store.retention import KeepOptions
from plotrec.text.options import TextOptions
from plotrec.vectors.attributes import ATTRIBUTES
from plotrec.vectors.hybrid import INGREDIENTS
from plotrec.vectors.registry import HYBRID_SPACE, TASTE_SPACE, TEXT_SPACES, VectorOptions


class ClusterOptions(Options):
    shards: int | None = Field(None, ge=1, le=1024)
    """The parts that training is split into. Unset: one for each core, and fewer for small input."""
    port: int = Field(0, ge=0, le=65535)
    """Where the driver listens for training tasks; 0 is any free port."""
    work: str | None = None
    """Scratch space that the driver and every executor can reach. Unset: inside `out`."""
    jars: str | None = None
    """A folder of Delta's jars, for a machine without a network. Unset: `PLOTREC_JARS`, or the cache."""
    lock_seconds: float = Field(300, ge=1)
    """Another run may take the [lock](nightly.md#one-writer) once this one has been silent for so long."""
    log: Path | None = None
    """The file for Spark's own output. Unset: one for each run, in the cache folder."""


class ReasonOptions(Options):
    top: int = Field(10, ge=0)
    """This many first entries of each list get [reasons](tables.md#reasons); 0 turns them off."""
    each: int = Field(3, ge=1, le=10)
    """The most liked films, or shared words, in one."""


class Settings(InputOptions):
    out: str = Field(min_length=1)
    """The folder of the published tables, on any Hadoop file system; or `schema:NAME` for a
    [catalog's](tables.md#in-a-catalog)."""
    summary: Path | None = None
    """A file on the driver's disk for the run summary, as JSON."""
    dry_run: bool = False
    """Have `plotrec run` only check the inputs and [estimate](sizing.md#dry-run) what the run would take."""
    publish: bool = True
    """Otherwise the release is only built and kept, for `plotrec diff` and `plotrec promote`."""
    seed: int = Field(0, ge=0)
    """The same seed, input and shard count give the same tables from a full rebuild."""
    top_k: int = Field(50, ge=1, le=10_000)
    """The length of each list of neighbours or recommendations."""
    user_lists: bool = False
    """Also publish the recommendations as one row for each user, to load into a key-value store."""
    model: ModelName | None = None
    """The [model](methods.md#models) to serve. Unset: `blend`."""
    text: TextOptions = TextOptions()
    vectors: VectorOptions = VectorOptions()
    models: ModelOptions = ModelOptions()
    evaluate: EvaluateOptions = EvaluateOptions()
    search: SearchOptions = SearchOptions()
    reasons: ReasonOptions = ReasonOptions()
    rebuild: RebuildOptions = RebuildOptions()
    gate: GateOptions = GateOptions()
    keep: KeepOptions = KeepOptions()
    cluster: ClusterOptions = ClusterOptions()
    spark: dict[str, str] = {}
    """Spark's own settings, without the leading `spark.`, as in `spark.driver.memory = "8g"`. Those given to
    spark-submit win."""

    @field_validator("spark", mode="before")
    @classmethod
    def _flatten(cls, given: Any) -> Any:
        def leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
            if not isinstance(value, dict):
                yield name, value if isinstance(value, str) else json.dumps(value)
                return
            for key, inner in value.items():
                yield from leaves(key if name == "spark" and key.startswith("spark.") else f"{name}.{key}", inner)

        return dict(leaves("spark", given)) if isinstance(given, dict) else given

    def named(self, model: str) -> Model:
        return getattr(self.models, model)

    @property
    def ranking_model(self) -> str:
        return self.model or "blend"

    @property
    def rating_model(self) -> str:
        if self.named(self.ranking_model).predicts_ratings:
            return self.ranking_model
        return "blend" if self.events.path else "explicit_als"

    @property
    def taste_model(self) -> str | None:
        """The one whose item factors a chosen space needs."""
        return "implicit_als" if {TASTE_SPACE, HYBRID_SPACE} & {*self.vectors.chosen} else None

    def trained_models(self, explicit: bool) -> list[str]:
        """Those that the nightly job trains."""
        return list(
            dict.fromkeys(filter(None, [self.ranking_model, *[self.rating_model] * explicit, self.taste_model]))
        )

    @property
    def has_feedback(self) -> bool:
        return bool(self.ratings.path or self.events.path)

    @property
    def usual_spaces(self) -> list[str]:
        """The content that a model gets unless it asks for its own: what the chosen spaces need, and the attributes."""
        chosen = [*self.vectors.chosen, *INGREDIENTS * (HYBRID_SPACE in self.vectors.chosen)]
        return [*dict.fromkeys(name for name in chosen if name in TEXT_SPACES), ATTRIBUTES] if self.items.path else []

    @property
    def text_spaces(self) -> list[str]:
        """Those that the nightly job computes: what the chosen spaces and its models need."""
        may_be_explicit = bool(self.ratings.path) and self.ratings.kind != "implicit"
        usual, models = self.usual_spaces, self.trained_models(may_be_explicit) * self.has_feedback
        names = [name for name in usual if name != ATTRIBUTES or HYBRID_SPACE in self.vectors.chosen]
        return list(dict.fromkeys(names + [name for model in models for name in self.named(model).text_spaces(usual)]))

    def for_the_record(self) -> dict[str, Any]:
        """What a release keeps. Spark's settings are left out because they hold credentials."""
        return self.model_dump(mode="json", exclude={"spark"})
