"""The base of every settings class, and saying what is wrong with a setting."""

import difflib
from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo


class Options(BaseModel):
    """Settings that refuse unknown names. The docstring under a field is its documentation."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


def all_fields(options: type[Options], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in options.model_fields.items():
        if isinstance(field.default, Options):
            yield from all_fields(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name, field


def explain(error: ValidationError, options: type[Options]) -> str:
    first = error.errors()[0]
    key, value = ".".join(map(str, first["loc"])), first["input"]
    if first["type"] == "extra_forbidden":
        while isinstance(value, dict) and value:
            inner, value = next(iter(value.items()))
            key += f".{inner}"
        near = difflib.get_close_matches(key, [name for name, _ in all_fields(options)], n=1, cutoff=0.75)
        return f"unknown setting {key}" + (f"; did you mean {near[0]}?" if near else "")
    if first["type"] == "missing":
        return f"setting {key} is needed" + ("" if "." in key else f": give --{key}")
    if first["type"] == "value_error" and isinstance(value, dict):  # of members that do not fit together
        return f"setting {key}: {first['msg'].removeprefix('Value error, ')}"
    if members := [name for name, _ in all_fields(options) if name.startswith(f"{key}.")]:
        return f"setting {key} is a group: set one of its members, such as {members[0]}"
    return f"setting {key} = {value!r}: {first['msg'].removeprefix('Value error, ')}"
