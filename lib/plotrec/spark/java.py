"""Finding a Java runtime that Spark can use."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from plotrec.errors import PlotrecError

OLDEST, NEWEST = 17, 23  # Hadoop 3.4 calls Subject.getSubject, which Java 24 removed
PRIVATE_HOME = Path(sys.prefix) / "java"
"""Where `make setup` puts a runtime when the machine has none."""


def _is_usable(home: Path) -> bool:
    try:
        banner = subprocess.run([home / "bin" / "java", "-version"], capture_output=True, text=True).stderr
    except OSError:
        return False
    version = re.search(r'version "(\d+)', banner)
    return bool(version and OLDEST <= int(version[1]) <= NEWEST)


def java_home() -> Path:
    """The first usable runtime among JAVA_HOME, the one on PATH and the environment's own."""
    named, on_path = os.environ.get("JAVA_HOME"), shutil.which("java")
    for home in (named and Path(named), on_path and Path(on_path).resolve().parents[1], PRIVATE_HOME):
        if home and _is_usable(home):
            return home
    raise PlotrecError(
        "Spark needs Java 17 or 21: install it (apt install openjdk-17-jre-headless, or brew install openjdk@17), "
        "or point JAVA_HOME at it"
    )


if __name__ == "__main__":  # set-up asks whether it has to provide a runtime
    try:
        java_home()
    except PlotrecError as error:
        sys.exit(str(error))
