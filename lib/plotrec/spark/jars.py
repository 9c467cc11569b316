"""The jars that Spark needs beside its own: fetched from Maven Central once, then cached."""

import os
import platform
import shutil
import subprocess
import tempfile
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from plotrec.errors import ClusterError, InputError
from plotrec.spark.java import java_home

# Spark NLP's native runtimes for neural models, which are large and which no rule-based step uses.
_NEURAL_RUNTIMES = [
    f"com.johnsnowlabs.nlp:{runtime}-{machine}{scala}"
    for runtime in ("tensorflow", "jsl-llamacpp", "jsl-openvino")
    for machine in ("cpu", "aarch64", "m1", "silicon")
    for scala in ("", "_2.12", "_2.13")
]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "plotrec"


def spark_home() -> Path:
    from pyspark.find_spark_home import _find_spark_home

    return Path(_find_spark_home())


def _scala() -> str:
    return "2.12" if version("pyspark").startswith("3.") else "2.13"


def delta_coordinate() -> str:
    # The artefact without a Spark suffix follows Delta's newest Spark, which need not be ours.
    spark_line = "" if _scala() == "2.12" else "_" + ".".join(version("pyspark").split(".")[:2])
    return f"io.delta:delta-spark{spark_line}_{_scala()}:{version('delta-spark')}"


def nlp_coordinate() -> str:
    flavour = {"aarch64": "-aarch64", "arm64": "-silicon"}.get(platform.machine(), "")
    try:
        return f"com.johnsnowlabs.nlp:spark-nlp{flavour}_{_scala()}:{version('spark-nlp')}"
    except PackageNotFoundError:
        raise InputError('Spark NLP is not installed: run pip install ".[nlp]" in the checkout') from None


def s3_coordinate() -> str:
    (hadoop,) = (spark_home() / "jars").glob("hadoop-client-api-*.jar")
    return f"org.apache.hadoop:hadoop-aws:{hadoop.stem.removeprefix('hadoop-client-api-')}"


def _fetch(coordinate: str, folder: Path) -> None:
    """Run Spark's resolver, and keep what Spark does not ship. The folder appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    shipped = {jar.name.rsplit("-", 1)[0] for jar in (spark_home() / "jars").glob("*.jar")}
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        (scratch / "nothing.py").touch()
        command = [str(spark_home() / "bin" / "spark-submit"), "--master", "local", "--packages", coordinate]
        command += ["--exclude-packages", ",".join(_NEURAL_RUNTIMES)]
        command += ["--conf", f"spark.jars.ivy={scratch}", str(scratch / "nothing.py")]
        result = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | {"JAVA_HOME": str(java_home())}
        )
        if result.returncode:
            log = folder.with_name(folder.name + ".log")
            log.write_text(result.stdout + result.stderr)
            raise ClusterError(
                f"cannot fetch {coordinate} (see {log}); without a network, set PLOTREC_JARS to a folder"
            )
        for jar in (scratch / "jars").glob("*.jar"):
            if jar.name.split("_", 1)[1].rsplit("-", 1)[0] in shipped:  # the resolver names them group_artefact-version
                jar.unlink()
        try:
            (scratch / "jars").rename(folder)
        except OSError:
            if not folder.is_dir():  # if it is, another process got there first
                raise


def find_jars(named_folder: str | None = None, nlp: bool = False, s3: bool = False) -> list[Path]:
    """Every jar in the named folder (or PLOTREC_JARS); without one, the cached jars, fetched if need be."""
    if named_folder := named_folder or os.environ.get("PLOTREC_JARS"):
        if jars := sorted(Path(named_folder).expanduser().resolve().glob("*.jar")):
            return jars
        raise InputError(f"no jars in {named_folder}: fill it with `plotrec jars --copy-to` where there is a network")
    jars = []
    for coordinate in [delta_coordinate(), *([nlp_coordinate()] if nlp else []), *([s3_coordinate()] if s3 else [])]:
        folder = cache_folder() / "jars" / coordinate.replace(":", "_")
        if not folder.is_dir():
            _fetch(coordinate, folder)
        jars += sorted(folder.glob("*.jar"))
    return jars


def copy_jars(jars: list[Path], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    return [Path(shutil.copy(jar, folder)) for jar in jars]
