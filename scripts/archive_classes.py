"""Run the demo once and keep the Java classes that it loads, so that later runs start seconds sooner.

It also leaves the demo's kernels compiled. A runtime that cannot archive classes simply goes without.
"""

import os
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from pyspark import SparkContext

from plotrec.cli.app import demo
from plotrec.spark.session import CLASS_ARCHIVE

if __name__ == "__main__":
    CLASS_ARCHIVE.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=sys.prefix) as scratch, (Path(scratch) / "log").open("w") as log:
        archive = Path(scratch) / CLASS_ARCHIVE.name
        os.environ["SPARK_SUBMIT_OPTS"] = f'-Xshare:auto "-XX:ArchiveClassesAtExit={archive}"'
        with redirect_stdout(log), redirect_stderr(log):
            demo(out=f"{scratch}/out")
        SparkContext.getOrCreate().stop()
        SparkContext._gateway.proc.communicate()  # type: ignore[union-attr]  # the JVM exits when its input closes
        if archive.exists():
            archive.rename(CLASS_ARCHIVE)
