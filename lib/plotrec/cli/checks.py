"""What `plotrec doctor` checks. A check returns what it found, or raises an error that names the fix."""

import platform
import socket
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import PackageNotFoundError, requires, version

import pyarrow as pa
from packaging.requirements import Requirement
from pyspark.sql import SparkSession
from threadpoolctl import threadpool_info

from plotrec.cli.running import on_spark
from plotrec.errors import PlotrecError
from plotrec.kernels.cache import writable_folder
from plotrec.pipeline.attempt import describe
from plotrec.pipeline.settings import Settings
from plotrec.spark.jars import find_jars
from plotrec.spark.java import java_home
from plotrec.spark.session import is_submitted
from plotrec.spark.slots import slots_of
from plotrec.spark.tasks import run_numbered
from plotrec.store.output import Output

_SHOWN = ("plotrec", "numpy", "numba", "pyarrow")
_SLOW_KERNELS = ("Prescott", "Core2", "Nehalem", "Katmai", "generic")
_FROM_THE_CLUSTER = ("pyspark", "delta-spark")


def _libraries() -> str:
    return ", ".join([f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _SHOWN)])


def _versions() -> str:
    for package in ["plotrec", *["delta-spark"] * (not is_submitted())]:
        for need in map(Requirement, requires(package) or []):
            if need.marker or (is_submitted() and need.name in _FROM_THE_CLUSTER):
                continue
            try:
                found = version(need.name)
            except PackageNotFoundError:
                found = None
            if not found or not need.specifier.contains(found, prereleases=True):
                raise PlotrecError(f"{package} needs {need}, and has {found or 'none'}: pip install '{need}'")
    return _libraries()


def _blas() -> str:
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    if slow := [pool["architecture"] for pool in pools if pool.get("architecture") in _SLOW_KERNELS]:
        raise PlotrecError(f"OpenBLAS uses its slow {slow[0]} kernels: unset OPENBLAS_CORETYPE, or set it to Haswell")
    kinds = {f"{pool['internal_api']} {pool.get('architecture', '')}".strip() for pool in pools}
    return ", ".join(sorted(kinds)) or "the system's own"


def _kernels() -> str:
    if not (folder := writable_folder()):
        raise PlotrecError("every task would compile them again: set NUMBA_CACHE_DIR to a folder that can be written")
    return f"kept in {folder}"


def _attempt(check: Callable[[], str]) -> tuple[str, bool]:
    try:
        return check(), False
    except Exception as error:
        return describe(error), True


def _on_executor(_: int) -> list[pa.RecordBatch]:
    faults = "; ".join(found for found, is_fault in map(_attempt, (_blas, _kernels)) if is_fault)
    return [pa.record_batch({"host": [socket.gethostname()], "libraries": [_libraries()], "faults": [faults]})]


def _executors(spark: SparkSession, settings: Settings, *_: object) -> str:
    if settings.sources:
        Output.at(spark, settings.out)
    slots, fix = slots_of(spark.sparkContext).granted(), "run `make pack`, and start with scripts/submit.sh"
    try:
        rows = run_numbered(spark, slots, _on_executor, "host string, libraries string, faults string").collect()
    except Exception as error:
        raise PlotrecError(f"they cannot run plotrec ({describe(error)}): {fix}") from None
    for host, libraries, faults in rows:
        if faults:
            raise PlotrecError(f"on {host}, {faults}")
        if libraries.split(", ")[1:] != _libraries().split(", ")[1:]:
            raise PlotrecError(f"{host} has {libraries}, unlike the driver: {fix}")
    return f"Spark {spark.version} with Delta; {slots} cores on {', '.join(sorted({row.host for row in rows}))}"


def findings(settings: Settings) -> Iterator[tuple[str, str, bool]]:
    """Each check's subject, what it found, and whether that is a fault. Spark is only started if it has a chance."""
    for subject, check in {"BLAS": _blas, "kernels": _kernels}.items():
        yield subject, *_attempt(check)
    needed: dict[str, Callable[[], str]] = {"versions": _versions}
    if not is_submitted():
        needed["Java"] = lambda: str(java_home())
        needed["jars"] = lambda: f"in {find_jars(settings.cluster.jars, settings.text.uses_nlp)[0].parent}"
    for subject, check in (needed | {"executors": partial(on_spark, settings, _executors)}).items():
        found, is_fault = _attempt(check)
        yield subject, found, is_fault
        if is_fault:
            return
