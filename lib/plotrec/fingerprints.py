"""Short names for content, for settings and for code, which differ whenever those do."""

import hashlib
import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import BaseModel

_IMPORT = re.compile(r"^\s*from (plotrec[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_REGISTER = "plotrec.pipeline.settings"  # imports every model and space, only to hold their settings


def _plain(value: Any) -> Any:
    return value.model_dump() if isinstance(value, BaseModel) else hashlib.sha256(value.tobytes()).hexdigest()


def fingerprint(*parts: Any) -> str:
    """Of JSON values, settings and NumPy arrays."""
    return hashlib.sha256(json.dumps(parts, default=_plain, sort_keys=True).encode()).hexdigest()[:20]


@cache
def _source(module: str) -> str:
    """Empty for a package, or for a name that is no module."""
    file = files("plotrec").joinpath(module.removeprefix("plotrec.").replace(".", "/") + ".py")
    return file.read_text("utf-8") if file.is_file() else ""


@cache
def _with_imports(module: str) -> frozenset[str]:
    found, waiting = set(), [module]
    while waiting:
        if (own := waiting.pop()) not in found and own != _REGISTER and _source(own):
            found.add(own)
            for parent, names in _IMPORT.findall(_source(own)):
                waiting += [parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))]
    return frozenset(found)


def logic(*code: Any) -> str:
    """The version of these functions or objects: the source of their modules, and of all that those import.

    Unlike a number, it cannot be left as it was by mistake.
    """
    return fingerprint(
        [_source(module) for module in sorted({m for own in code for m in _with_imports(own.__module__)})]
    )
