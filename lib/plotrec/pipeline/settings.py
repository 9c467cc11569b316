"""All settings of a run, from a TOML file, flags and KEY=VALUE pairs."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, field_validator

from plotrec.errors import InputError
from plotrec.ingest.inputs import InputOptions
from plotrec.models.model import Model
from plotrec.models.registry import ModelName, ModelOptions
from plotrec.options import Options, explain
from plotrec.pipeline.contest import EvaluateOptions
from plotrec.search.topk import SearchOptions
from plotrec.text.corpus import TextOptions
from plotrec.vectors.attributes import ATTRIBUTES
from plotrec.vectors.hybrid import INGREDIENTS
from plotrec.vectors.registry import HYBRID_SPACE, TASTE_SPACE, TEXT_SPACES, VectorOptions

_FEEDBACK = ["ratings", "events"]
_EXTRAS = {"torch": "torch", "encoder": "sentence_transformers"}


class ClusterOptions(Options):
    shards: int | None = Field(None, ge=1, le=1024)
    """The parts that training is split into. Unset: one for each core, and fewer for small input."""
    port: int = Field(0, ge=0, le=65535)
    """Where the driver listens for training tasks; 0 is any free port."""
    work: str | None = None
    """Scratch space that the driver and every executor can reach. Unset: inside `out`."""
    jars: str | None = None
    """A folder of Delta's jars, for a machine without a network. Unset: `PLOTREC_JARS`, or the cache."""
    log: Path | None = None
    """The file for Spark's own output. Unset: one for each run, in the cache folder."""


class Settings(InputOptions):
    out: str = Field(min_length=1)
    """The folder of the published tables, on any Hadoop file system."""
    summary: Path | None = None
    """A file on the driver's disk for the run summary, as JSON."""
    dry_run: bool = False
    """Have `plotrec run` only check the inputs and [estimate](sizing.md#dry-run) what the run would take."""
    seed: int = Field(0, ge=0)
    """The same seed, input and shard count give the same tables."""
    top_k: int = Field(50, ge=1, le=10_000)
    """The length of each list of neighbours or recommendations."""
    model: ModelName | None = None
    """The [model](methods.md#models) to serve. Unset: `blend`."""
    text: TextOptions = TextOptions()
    vectors: VectorOptions = VectorOptions()
    models: ModelOptions = ModelOptions()
    evaluate: EvaluateOptions = EvaluateOptions()
    search: SearchOptions = SearchOptions()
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

    def trained_models(self, explicit: bool) -> tuple[list[str], str | None]:
        """Those that the nightly job trains, and the one among them whose item factors a chosen space needs."""
        names, taste_model = [self.ranking_model, *[self.rating_model] * explicit], None
        if {TASTE_SPACE, HYBRID_SPACE} & {*self.vectors.chosen}:
            is_shared = "blend" in names and self.models.blend.taste == self.models.implicit_als
            names.append(taste_model := "blend" if is_shared else "implicit_als")
        return list(dict.fromkeys(names)), taste_model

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
        usual, models = self.usual_spaces, self.trained_models(may_be_explicit)[0] * self.has_feedback
        names = [name for name in usual if name != ATTRIBUTES or HYBRID_SPACE in self.vectors.chosen]
        return list(dict.fromkeys(names + [name for model in models for name in self.named(model).text_spaces(usual)]))

    def for_the_record(self) -> dict[str, Any]:
        """What a release keeps. Spark's settings are left out because they hold credentials."""
        return json.loads(without_passwords(self.model_dump_json(exclude={"spark"})))


def without_passwords(text: str) -> str:
    return re.sub(r'(?<=://)[^/@\s"]*:[^@\s"]*@', "", text)


def _assign(tree: dict[str, Any], key: str, value: Any) -> None:
    # Spark has keys that extend other keys, so they cannot be nested.
    *parents, last = key.split(".", 1 if key.startswith("spark.") else -1)
    for parent in parents:
        tree = tree.setdefault(parent, {})
        if not isinstance(tree, dict):
            raise InputError(f"setting {key}: {parent} is already set to a single value")
    tree[last] = value


def _parse_assignment(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"--set {assignment}: write it as KEY=VALUE")
    try:
        return key.strip(), tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), text  # a string whose quotes the shell took


def _require(settings: Settings, subject: str, one_of: list[str]) -> None:
    if not any(getattr(settings, name).path for name in one_of):
        raise InputError(f"{subject} needs {' or '.join(f'--{name}' for name in one_of)}")


def _check_together(settings: Settings) -> None:
    if not settings.items.path and not settings.has_feedback:
        raise InputError("nothing to learn from: give --items, --ratings or --events")
    needs = {"pairs": ["ratings"], "candidates": _FEEDBACK, "corpus": ["items"], "test": _FEEDBACK, "lists": ["test"]}
    for name, needed in (needs | {"users": _FEEDBACK}).items():
        if getattr(settings, name).path:
            _require(settings, f"{name}:", needed)
    if settings.model:
        _require(settings, "setting model:", _FEEDBACK)
    if settings.lists.path and settings.evaluate.among == "test_items":
        raise InputError("lists: they can only be judged with evaluate.among = catalogue")
    _check_spaces(settings, "vectors.spaces", settings.vectors.spaces or [])
    _check_spaces(settings, "model", settings.named(settings.ranking_model).text_spaces([]))
    for contender in settings.evaluate.contenders(settings.models, [], settings.seed):
        _check_spaces(settings, "evaluate.models", [name for own in contender.variants for name in own.text_spaces([])])
    if settings.summary and settings.summary.is_dir():
        raise InputError(f"summary {settings.summary}: is a folder, not a file")


def _check_spaces(settings: Settings, setting: str, spaces: list[str]) -> None:
    for space in spaces:
        if space != HYBRID_SPACE:
            _require(settings, f"setting {setting}: {space}", _FEEDBACK if space == TASTE_SPACE else ["items"])
    for space in settings.vectors.with_foundations(spaces):
        if space == "pretrained" and not settings.vectors.pretrained.path:
            raise InputError(f"setting {setting}: pretrained needs vectors.pretrained.path")
        extra = getattr(settings.vectors, space).extra
        if extra and not find_spec(_EXTRAS[extra]):
            raise InputError(f"setting {setting}: {space} needs an extra: pip install 'plotrec[{extra}]'")


def load_settings(config: Path | None, flags: Mapping[str, Any], assignments: Sequence[str] = ()) -> Settings:
    """`flags` that are not None override the file, and `assignments` override both."""
    try:
        tree = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
    except (OSError, ValueError) as error:
        raise InputError(f"config {config}: {getattr(error, 'strerror', error)}") from None
    for key, value in [*flags.items(), *map(_parse_assignment, assignments)]:
        if value is not None:
            _assign(tree, key, value)
    try:
        settings = Settings.model_validate(tree)
    except ValidationError as error:
        raise InputError(explain(error, Settings)) from None
    _check_together(settings)
    return settings
