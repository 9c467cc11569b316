"""Settings from a TOML file, flags and KEY=VALUE pairs, checked together."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from plotrec.errors import InputError
from plotrec.extras import require_extra
from plotrec.models.model import Model
from plotrec.options import explain
from plotrec.pipeline.settings import Settings
from plotrec.redaction import has_credentials
from plotrec.vectors.registry import HYBRID_SPACE, TASTE_SPACE

_FEEDBACK = ["ratings", "events"]
_DATE = re.compile(r"\{date(?::([^}]*))?\}")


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
        raise InputError(f"--set {re.split(r'[^a-z_.]', assignment)[0]}: write it as KEY=VALUE")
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
    for name, needed in (needs | {"users": _FEEDBACK, "exclusions": _FEEDBACK}).items():
        if getattr(settings, name).path:
            _require(settings, f"{name}:", needed)
    if settings.model:
        _require(settings, "setting model:", _FEEDBACK)
    if settings.rules.only or settings.rules.never:
        _require(settings, "setting rules:", ["items"])
    if settings.rules.diversity and not settings.named(settings.ranking_model).has_factors:
        raise InputError(f"setting rules.diversity: needs a model with factors, which {settings.ranking_model} is not")
    if settings.lists.path and settings.evaluate.among == "test_items":
        raise InputError("lists: they can only be judged with evaluate.among = catalogue")
    require_extra("setting text.engine: spark_nlp", "nlp" if settings.text.uses_nlp else None)
    _check_spaces(settings, "vectors.spaces", settings.vectors.spaces or [])
    _check_model(settings, "model", settings.ranking_model, settings.named(settings.ranking_model))
    for contender in settings.evaluate.contenders(settings.models, [], settings.seed):
        for model in contender.variants:
            _check_model(settings, "evaluate.models", contender.label, model)
    if settings.summary and settings.summary.is_dir():
        raise InputError(f"summary {settings.summary}: is a folder, not a file")


def _check_model(settings: Settings, setting: str, name: str, model: Model) -> None:
    require_extra(f"setting {setting}: {name}", model.extra)
    _check_spaces(settings, setting, model.text_spaces([]))


def _check_spaces(settings: Settings, setting: str, spaces: list[str]) -> None:
    for space in spaces:
        if space != HYBRID_SPACE:
            _require(settings, f"setting {setting}: {space}", _FEEDBACK if space == TASTE_SPACE else ["items"])
    for space in settings.vectors.with_foundations(spaces):
        if space == "pretrained" and not settings.vectors.pretrained.path:
            raise InputError(f"setting {setting}: pretrained needs vectors.pretrained.path")
        require_extra(f"setting {setting}: {space}", getattr(settings.vectors, space).extra)


def _dated(settings: Settings) -> Settings:
    """With the run's date in the inputs' paths."""
    undated = {name: source for name, source in settings.sources.items() if _DATE.search(source.path or "")}
    if not undated:
        return settings
    day = settings.date or datetime.now(UTC).date()
    paths = {name: _DATE.sub(lambda match: f"{day:{match[1] or ''}}", own.path or "") for name, own in undated.items()}
    sources = {name: undated[name].model_copy(update={"path": path}) for name, path in paths.items()}
    return settings.model_copy(update=sources | {"date": day})


def _refuse_credentials(settings: Settings) -> None:
    """Hadoop and Spark print paths in their own logs."""
    paths = {f"{name}.path": source.path for name, source in settings.sources.items()}
    paths |= {
        "out": settings.out,
        "cluster.work": settings.cluster.work,
        "vectors.pretrained.path": settings.vectors.pretrained.path,
        **{f"text.nlp.{name}": path for name, path in settings.text.nlp},
        **{f"text.{name}": path for name, path in settings.text if isinstance(path, str)},
    }
    for name, path in paths.items():
        if path and has_credentials(path):
            raise InputError(f"setting {name}: has a credential in it; give that as a spark.hadoop setting instead")


def read_settings(config: Path | None, flags: Mapping[str, Any], assignments: Sequence[str] = ()) -> Settings:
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
    _refuse_credentials(settings)
    return _dated(settings)


def load_settings(config: Path | None, flags: Mapping[str, Any], assignments: Sequence[str] = ()) -> Settings:
    """For a job that reads the inputs."""
    _check_together(settings := read_settings(config, flags, assignments))
    return settings
