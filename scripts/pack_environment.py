"""Pack plotrec, its libraries and its compiled kernels into an archive that scripts/submit.sh ships to executors.

The libraries are taken as they are installed here, so that executors run exactly what the driver does.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement

from plotrec.kernels.cache import copy_compiled, writable_folder

ROOT = Path(__file__).resolve().parents[1]
_FROM_THE_CLUSTER = "pyspark"  # it has to match the cluster's Spark, which puts its own on the path
_UNUSED = re.compile(r"\.\./|(gensim|numba|pandas|pyarrow|scipy)/(.*/)?tests?/")
_PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"
# -S hides the machine's own packages.
_LAUNCHER = f"""#!/bin/sh
export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}$(cd "$(dirname "$0")/.." && pwd)/packages"
for python in {shlex.quote(str(Path(sys.base_prefix, "bin", _PYTHON)))} {_PYTHON}; do
  command -v "$python" >/dev/null && exec "$python" -S "$@"
done
echo "plotrec's packed environment needs {_PYTHON} on this machine's PATH" >&2
exit 127
"""


def _needs(package: Distribution, extras: set[str], seen: set[str]) -> Iterator[Distribution]:
    for need in map(Requirement, package.requires or []):
        applies = not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in {"", *extras})
        if applies and need.name != _FROM_THE_CLUSTER and str(need) not in seen:
            seen.add(str(need))
            yield (library := distribution(need.name))
            yield from _needs(library, need.extras, seen)


def _install_plotrec(folder: Path) -> Distribution:
    packages, launcher = folder / "packages", folder / "bin/python"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(packages), str(ROOT)]
    subprocess.run(pip, check=True)
    if compiled := writable_folder():
        (beside_source := packages / "plotrec/kernels/__pycache__").mkdir(exist_ok=True)
        copy_compiled(compiled, beside_source)
    launcher.parent.mkdir()
    launcher.write_text(_LAUNCHER)
    launcher.chmod(0o755)
    return Distribution.at(next(packages.glob("plotrec-*.dist-info")))


def pack(archive: Path, extras: set[str], compression: int) -> None:
    """The archive appears whole or not at all."""
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        folder, partial = Path(scratch, "environment"), Path(scratch, archive.name)
        plotrec = _install_plotrec(folder)
        if unknown := extras.difference(plotrec.metadata.get_all("Provides-Extra", [])):
            sys.exit(f"plotrec has no extra named {min(unknown)}")
        files = {str(file): Path(file.locate()) for need in _needs(plotrec, extras, set()) for file in need.files or []}
        with tarfile.open(partial, "w:gz", dereference=True, compresslevel=compression) as packed:
            for part in folder.iterdir():
                packed.add(part, part.name)
            for name, file in files.items():
                if not _UNUSED.match(name) and file.is_file():
                    packed.add(file, f"packages/{name}")
        partial.replace(archive)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help="a .tar.gz")
    parser.add_argument("--compression", type=int, choices=range(10), default=3, help="gzip's level; 0 is quickest")
    parser.add_argument("--extras", default="", help="optional parts to include, such as torch,encoder")
    arguments = parser.parse_args()
    if not arguments.archive.name.endswith(".tar.gz"):  # from a .tar or .zip, Spark unpacks nothing as executable
        parser.error("Spark knows an archive by its name, so end it in .tar.gz")
    try:
        pack(arguments.archive.resolve(), set(arguments.extras.replace(",", " ").split()), arguments.compression)
    except PackageNotFoundError as error:
        sys.exit(f"{error.name} is not installed here: run make setup EXTRAS={arguments.extras or 'test'}")
    except subprocess.CalledProcessError:
        sys.exit("pip could not build plotrec: see its error above")
    print(f"Packed {arguments.archive} ({arguments.archive.stat().st_size >> 20} MiB)")
