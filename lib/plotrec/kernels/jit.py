"""How every kernel is compiled."""

import zlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, but infinities must keep their meaning, so this is not all of fastmath.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
_SOURCES = sorted(file.read_bytes() for file in files("plotrec.kernels").iterdir() if file.name.endswith(".py"))
_EDITION = f"{zlib.crc32(b''.join(_SOURCES)):08x}"


def kernel(function: Function) -> Function:
    """Compile for one thread: Spark supplies the parallelism."""
    # numba's cache is filed by this name, and would not notice a change to a helper in another module.
    function.__qualname__ += f"_{_EDITION}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no writable cache folder, as in some YARN containers
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a small helper into the kernels that call it."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
