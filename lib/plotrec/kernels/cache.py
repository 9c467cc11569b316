"""Where compiled kernels are kept.

Spark unpacks plotrec at a new path for each executor of each application, and numba files its cache by path. So this
one is filed by the kernels' source alone, in a folder that outlasts the application.
"""

import fcntl
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, InTreeCacheLocator

_SOURCES = sorted(file.read_bytes() for file in files("plotrec.kernels").iterdir() if file.name.endswith(".py"))
EDITION = f"{zlib.crc32(b''.join([*_SOURCES, numba.__version__.encode()])):08x}"
_BESIDE_SOURCE = Path(__file__).with_name("__pycache__")


def _places() -> Iterator[Path]:
    if named := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(named, "plotrec")
    if (_BESIDE_SOURCE.parents[2] / "../pyproject.toml").exists():  # a checkout stays where it is
        yield _BESIDE_SOURCE
    with suppress(RuntimeError):  # a container's user may have no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "plotrec", "kernels")
    with suppress(OSError):
        own = Path(tempfile.gettempdir(), f"plotrec-kernels-{os.getuid()}")
        own.mkdir(0o700, exist_ok=True)
        # What is loaded from here is run, so nobody else may be able to put it here.
        if own.lstat().st_uid == os.getuid() and not own.lstat().st_mode & 0o022:
            yield own


@cache
def writable_folder() -> Path | None:
    for folder in _places():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def copy_compiled(source: Path, target: Path, name: str = f"*_{EDITION}-*") -> None:
    # Indexes go last, so that a copy which is cut short leaves none that points at half a file.
    for file in [*source.glob(f"{name}.nbc"), *source.glob(f"{name}.nbi")]:
        Path(shutil.copyfile(file, target / f"{file.name}.partial")).replace(target / file.name)


class _Locator(InTreeCacheLocator):
    def get_cache_path(self) -> str:
        return str(writable_folder())

    def get_source_stamp(self) -> int:
        return zlib.crc32(Path(self._py_file).read_bytes())  # older numbas go by the file's time


class _Filing(CompileResultCacheImpl):
    _locator_classes = [_Locator]


class KernelCache(FunctionCache):
    _impl_class = _Filing

    @contextmanager
    def turn(self) -> Iterator[None]:
        """One process at a time loads or compiles a kernel, so the first one's work serves those that waited."""
        folder, name = Path(self.cache_path), self._impl.filename_base
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder / f"{name}.lock", os.O_RDWR | os.O_CREAT, 0o666)
        try:
            with suppress(OSError):  # some network file systems have no locks
                fcntl.lockf(lock, fcntl.LOCK_EX)
            if not (folder / f"{name}.nbi").exists():
                copy_compiled(_BESIDE_SOURCE, folder, f"{name}*")  # a packed environment brings them
            yield
        finally:
            os.close(lock)
