"""The Spark session. Whatever spark-submit, spark-defaults.conf or the user has set stays as it is."""

import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from plotrec.errors import InputError
from plotrec.redaction import is_secret
from plotrec.spark.jars import find_jars
from plotrec.spark.java import java_home

_DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
CLASS_ARCHIVE = Path(sys.prefix) / "spark-classes.jsa"
"""Made by `make setup`. Java passes over an archive that does not match its jars."""
# Java's optimising compiler would spend a core on Spark's planner, which runs too briefly to repay it.
_OPTIMISE_LATER = (
    "-XX:Tier4InvocationThreshold=100000 -XX:Tier4MinInvocationThreshold=12000 "
    "-XX:Tier4CompileThreshold=300000 -XX:Tier4BackEdgeThreshold=400000"
)
_OF_READING = {"spark.sql.session.timeZone": "UTC", "spark.sql.legacy.javaCharsets": "true"}
_DEFAULTS = {
    "spark.app.name": "plotrec",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    **_OF_READING,
    "spark.python.sql.dataFrameDebugging.enabled": "false",  # several calls to the JVM for each column expression
    "spark.ui.showConsoleProgress": "false",
    # Delta's default of 50 tasks costs seconds a commit, and these tables have few files.
    "spark.databricks.delta.snapshotPartitions": "1",
    # Each library would otherwise start a thread for each of the machine's cores, in every task. Arrow follows OMP.
    **{f"spark.executorEnv.{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")},
    "spark.executorEnv.VECLIB_MAXIMUM_THREADS": "1",
}
_LOCAL_DEFAULTS = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}


@contextmanager
def _output_to(log: Path) -> Iterator[None]:
    """Processes started inside this block write to the log for as long as they live."""
    log.parent.mkdir(parents=True, exist_ok=True)
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    sys.stdout.flush()
    try:
        with log.open("ab") as file:
            for descriptor in saved:
                os.dup2(file.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


def _launch(given: Mapping[str, str], jars: list[Path], log: Path) -> None:
    # These variables rank below any setting, unlike their --conf equivalents.
    archive = f' "-XX:SharedArchiveFile={CLASS_ARCHIVE}"' if CLASS_ARCHIVE.exists() else ""
    os.environ.setdefault("SPARK_SUBMIT_OPTS", _OPTIMISE_LATER + archive)
    os.environ.setdefault("SPARK_DRIVER_MEMORY", "3g")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    class_path = [os.environ.get("SPARK_DIST_CLASSPATH"), *map(str, jars)]
    os.environ["SPARK_DIST_CLASSPATH"] = os.pathsep.join(filter(None, class_path))
    os.environ["JAVA_HOME"] = str(java_home())
    on_command_line = [(key, value) for key, value in given.items() if not is_secret(key)]  # anyone can read that
    with _output_to(log):
        SparkContext._ensure_initialized(conf=SparkConf(loadDefaults=False).setAll(on_command_line))


def _append(conf: SparkConf, key: str, values: list[str]) -> None:
    conf.set(key, ",".join(dict.fromkeys(filter(None, [*conf.get(key, "").split(","), *values]))))


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def require_class(spark: SparkSession, name: str, whose: str, fix: str) -> None:
    if not spark.sparkContext._jvm.org.apache.spark.util.Utils.classIsLoadable(name):  # type: ignore[union-attr]
        raise InputError(f"{whose} jars are not on Spark's class path: use {fix}")


def require_delta(spark: SparkSession) -> None:
    require_class(spark, _DELTA_EXTENSION, "Delta's", "scripts/submit.sh, or --jars $(plotrec jars)")


@contextmanager
def borrowed(spark: SparkSession) -> Iterator[None]:
    """For a while, give someone else's session the settings that decide how input is read."""
    before = {key: spark.conf.get(key, None) for key in _OF_READING}
    for key, value in _OF_READING.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, earlier in before.items():
            spark.conf.unset(key) if earlier is None else spark.conf.set(key, earlier)


def start_session(
    given: Mapping[str, str], jars_folder: str | None, log: Path, s3: bool = False, nlp: bool = False
) -> SparkSession:
    """Join spark-submit's JVM, or start one that logs to `log`. `given` are the user's own Spark settings."""
    if session := SparkSession.getActiveSession():
        return session
    # Spark's functions ask for pandas even where they pass only Arrow, as ours do.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    jars = [] if is_submitted() else find_jars(jars_folder, nlp, s3)
    if is_submitted():
        SparkContext._ensure_initialized()
    else:
        _launch(given, jars, log)
    conf = SparkConf()
    is_local = conf.get("spark.master", "local").split("[")[0] == "local"
    for key, value in (_DEFAULTS | (_LOCAL_DEFAULTS if is_local else {}) | dict(given)).items():
        conf.setIfMissing(key, value)
    _append(conf, "spark.sql.extensions", [_DELTA_EXTENSION])
    if jars and not is_local:
        _append(conf, "spark.jars", [jar.as_uri() for jar in jars])
    session = SparkSession.builder.config(conf=conf).getOrCreate()
    require_delta(session)
    return session
