"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from plotrec.kernels.cache import EDITION, KernelCache, writable_folder

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, but infinities must keep their meaning, so this is not all of fastmath.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}


class _CachedKernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, locals={}, targetoptions={"nopython": True, **_OPTIONS})
        self._cache = KernelCache(function)

    def compile(self, sig: Any) -> Any:
        # numba's lock comes first, or two threads could each hold the one that the other needs.
        with global_compiler_lock, self._cache.turn():
            return super().compile(sig)

    def __reduce__(self) -> Any:
        """Go to a task by name: numba would send a copy without a cache, for every worker to compile."""
        name = self.py_func.__name__
        return name if self.py_func.__globals__.get(name) is self else super().__reduce__()


def kernel(function: Function) -> Function:
    """Compile for one thread: Spark supplies the parallelism."""
    # numba's cache is filed by this name, and would not notice a change to a helper in another module.
    function.__qualname__ += f"_{EDITION}"
    if numba.config.DISABLE_JIT or not writable_folder():  # type: ignore[attr-defined]
        return cast(Function, numba.njit(**_OPTIONS)(function))
    return cast(Function, _CachedKernel(function))


def inlined(function: Function) -> Function:
    """Compile a small helper into the kernels that call it."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
