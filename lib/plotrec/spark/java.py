"""Finding a Java runtime that Spark can use."""

import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.version import Version

from plotrec.errors import PlotrecError

OLDEST = 17
PRIVATE_HOME = Path(sys.prefix) / "java"
"""Where `make setup` puts a runtime when the machine has none."""


def newest() -> int:
    """Spark 3's Arrow fails on Java 21. Before 4.2, its Hadoop calls Subject.getSubject, which Java 24 removed."""
    spark = Version(metadata.version("pyspark")).release[:2]
    return 25 if spark >= (4, 2) else 21 if spark >= (4, 0) else OLDEST


def _is_usable(home: Path) -> bool:
    try:
        banner = subprocess.run([home / "bin" / "java", "-version"], capture_output=True, text=True).stderr
    except OSError:
        return False
    version = re.search(r'version "(\d+)', banner)
    return bool(version and OLDEST <= int(version[1]) <= newest())


def java_home() -> Path:
    """The first usable runtime among JAVA_HOME, the one on PATH and the environment's own."""
    named, on_path = os.environ.get("JAVA_HOME"), shutil.which("java")
    for home in (named and Path(named), on_path and Path(on_path).resolve().parents[1], PRIVATE_HOME):
        if home and _is_usable(home):
            return home
    raise PlotrecError(
        f"Spark needs Java {OLDEST} or later, up to {newest()}: install it (apt install "
        f"openjdk-{newest()}-jre-headless, or brew install openjdk@{newest()}), or point JAVA_HOME at it"
    )


if __name__ == "__main__":  # set-up asks whether it has to provide a runtime
    try:
        java_home()
    except PlotrecError as error:
        sys.exit(str(error))
