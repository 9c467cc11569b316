"""The runs of the whole job that rows are taken from. Each is made once, however many rows use it."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

from als_problem import MODEL, ridge_for_peers
from chain_parts import CONFIG
from full_size import whole_input
from material import SMALLEST, Material
from processes import PLOTREC, SOURCES, Run, measure

_HERE = Path(__file__).parent


def inputs(folder: Path) -> list[object]:
    return ["--items", folder / "items.parquet", "--ratings", folder / "ratings.parquet"]


def warm_up(data: Path) -> None:
    """So that no timed run compiles kernels."""
    measure("warm-up", [PLOTREC, "run", *inputs(whole_input(data, SMALLEST))], SOURCES, reuse=True)


def like_for_like(material: Material) -> Run:
    warm_up(material.data)
    command = [PLOTREC, "run", CONFIG, *inputs(material.job_input)]
    return measure(f"like-for-like-{material.fraction:g}", command, [CONFIG, *SOURCES], material.reuse)


def with_defaults(material: Material) -> Run:
    warm_up(material.data)
    command = [PLOTREC, "run", *inputs(material.job_input)]
    return measure(f"default-{material.fraction:g}", command, SOURCES, material.reuse, watch=True)


def _chain(material: Material, name: str, *more: object) -> Run:
    script = _HERE / f"chain_{name}.py"
    command, code = [sys.executable, script, *inputs(material.job_input), *more], [_HERE / "chain_parts.py", CONFIG]
    return measure(f"{name}-{material.fraction:g}", command, [script, *code], material.reuse)


@cache
def _ridge(folder: Path) -> int:
    ratings = pd.read_parquet(folder / "ratings.parquet", read_dictionary=["item_id"])
    liking = np.log1p(ratings.rating.to_numpy())
    pulls = MODEL.confidence * liking / (2 * liking.mean())
    return round(ridge_for_peers(scipy.sparse.csr_matrix((pulls, (ratings.user_id, ratings.item_id.cat.codes)))))


def libraries(material: Material) -> Run:
    return _chain(material, "libraries", "--ridge", _ridge(material.job_input))


def mllib(material: Material) -> Run:
    return _chain(material, "mllib")
