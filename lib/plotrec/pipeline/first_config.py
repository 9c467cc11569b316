"""`plotrec init`: a commented config for the given inputs."""

import json
import re
import textwrap
from typing import Any

from pyspark.sql import SparkSession

from plotrec.ingest.choosing import OpenedInputs, open_inputs
from plotrec.ingest.text_files import FILE, MALFORMED
from plotrec.options import all_fields
from plotrec.pipeline.settings import Settings
from plotrec.redaction import is_secret
from plotrec.spark.files import Location

_HEAD = """\
# plotrec run CONFIG --dry-run    checks every row, and estimates the run
# plotrec run CONFIG              trains and publishes; repeat it every night
# A line that is commented out is an example. docs/settings.md lists every setting.
"""
_EXAMPLES = {
    "top_k": 50, "user_lists": True, "gate.max_age_days": 2, "keep.releases": 5, "text.language": "english",
    "rules.only": {"year": {"from": 1990}}, "rules.diversity": 0.3, "rules.new_share": 0.1,
}  # fmt: skip
_WIDTH, _LINK = 100, re.compile(r"\[([^]]*)]\(\w+\.md[^)]*\)")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(
                f"{key if key.isascii() and key.isidentifier() else _toml(key)} = {_toml(own)}"
                for key, own in value.items()
            )
            + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _comment(text: str) -> list[str]:
    return textwrap.wrap(" ".join(text.split()), _WIDTH, initial_indent="# ", subsequent_indent="# ")


def _as_read(opened: OpenedInputs, name: str) -> str:
    own = opened.tables[name].opened
    header = [column for column in own.frame.columns if column not in (FILE, MALFORMED)]
    places = {
        column: own.shape.positions(column, header, own.source.columns)
        for column in own.shape.required + own.shape.optional
    }
    read = [column + f" from {header[at[0]]!r}" * (header[at[0]] != column) for column, at in places.items() if at]
    others = [repr(column[:30]) for at, column in enumerate(header) if [at] not in places.values()]
    return f"Read: {', '.join(read)}." + f" Not read: {', '.join(others[:12])}." * bool(others)


def _given(settings: Settings) -> dict[str, Any]:
    """Those that differ from their defaults, by their full names."""
    changed, found = settings.model_dump(mode="json", exclude_defaults=True), {}
    for name, _ in all_fields(Settings):
        value: Any = changed
        for part in name.split("."):
            value = value.get(part) if value else None
        if value is not None:
            found[name] = {key: own for key, own in value.items() if not is_secret(key)} if name == "spark" else value
    return found


def first_config(spark: SparkSession, settings: Settings, *_: object) -> str:
    opened, given = open_inputs(spark, settings), _given(settings)
    for name in ("out", *(f"{name}.path" for name in opened.tables)):
        if ":" not in given[name]:  # a scheduler starts in another folder
            given[name] = str(Location.of(spark, given[name]))
    if "ratings" in opened.tables:
        given["ratings.kind"] = "explicit" if opened.explicit else "implicit"
    lines = [_HEAD]
    notes = {name: field.description or "" for name, field in all_fields(Settings)}
    notes |= {f"{name}.path": _as_read(opened, name) for name in opened.tables}
    for name, value in (given | _EXAMPLES | given).items():
        lines += [*_comment(_LINK.sub(r"\1", notes[name])), f"{'# ' * (name not in given)}{name} = {_toml(value)}\n"]
    return "\n".join(lines)
