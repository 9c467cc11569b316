"""Downloading MovieLens (Harper and Konstan 2015)."""

import hashlib
import shutil
import tempfile
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

from rich.console import Console
from rich.progress import wrap_file

from plotrec.errors import ClusterError, InputError

_HOME, _PATIENCE_SECONDS = "https://files.grouplens.org/datasets/movielens", 60


class DataSet(NamedTuple):
    md5: str
    """As GroupLens publishes it."""
    items: str
    ratings: str


SETS = {
    "ml-100k": DataSet("0e33842e24a9c977be4e0107933c0723", "u.item", "u.data"),
    "ml-1m": DataSet("c4d9eecfca2ab87c1945afe126590906", "movies.dat", "ratings.dat"),
    "ml-10m": DataSet("ce571fd55effeba0271552578f2648bd", "movies.dat", "ratings.dat"),
    "ml-25m": DataSet("6b51fb2759a8657d3bfcbfc42b592ada", "movies.csv", "ratings.csv"),
    "ml-32m": DataSet("d472be332d4daa821edc399621853b57", "movies.csv", "ratings.csv"),
}


def _save(url: str, file: Path) -> None:
    try:
        with urlopen(url, timeout=_PATIENCE_SECONDS) as response, file.open("wb") as saved:
            size = int(response.headers.get("Content-Length") or 0)
            with wrap_file(response, size, description=file.name, console=Console(stderr=True)) as watched:
                shutil.copyfileobj(watched, saved)
    except (OSError, HTTPException, ValueError) as error:
        raise ClusterError(f"cannot download {url}: {error}") from None


def download(name: str, parent: Path, mirror: str | None) -> tuple[Path, Path]:
    """Returns the files of items and of ratings. Their folder appears whole or not at all."""
    if name not in SETS:
        raise InputError(f"there is no data set {name!r}; choose from {', '.join(SETS)}")
    if (folder := parent / name).exists():
        raise InputError(f"{folder}: already exists")
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        _save(url := f"{(mirror or _HOME).rstrip('/')}/{name}.zip", archive := Path(scratch) / f"{name}.zip")
        with archive.open("rb") as file:
            if hashlib.file_digest(file, "md5").hexdigest() != SETS[name].md5:
                raise ClusterError(f"{url}: has the wrong checksum, so it was thrown away; try again")
        shutil.unpack_archive(archive, unpacked := Path(scratch) / "unpacked")
        next(unpacked.iterdir()).rename(folder)
    return folder / SETS[name].items, folder / SETS[name].ratings
