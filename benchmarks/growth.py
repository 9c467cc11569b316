"""Measure how time, memory and shuffling grow with the input, and write the tables into docs/benchmarks.md."""

from dataclasses import replace

import approximate
import command_line
import job_runs
import nights
import sizes
import social
from full_size import ratings_alone
from material import Material
from page import Table
from processes import PLOTREC, SOURCES, Run
from processes import measure as measure_run

_ALS_ALONE = ["model=implicit_als", "ratings.kind=implicit", "vectors.spaces=[]"]


def _usage(stage: dict[str, float]) -> list[str]:
    return [f"{stage['seconds']:.1f} s", f"{stage['memory'] / 2**30:.1f} GiB", f"{stage['shuffled'] / 2**20:,.0f} MiB"]


def _with_total(run: Run) -> dict[str, dict[str, float]]:
    shuffled = sum(stage["shuffled"] for stage in run.stages.values())
    return run.stages | {"all": {"seconds": run.seconds, "memory": run.memory, "shuffled": shuffled}}


def stages(material: Material) -> None:
    material = replace(material, reuse=True)  # speed.py makes the same full-size run
    tenth, full = (_with_total(job_runs.with_defaults(own)) for own in (material.tenth, material))
    header = ["Stage", "A tenth: time", "Memory", "Shuffled", "Full size: time", "Memory", "Shuffled", "Growth in time"]
    for name, stage in full.items():
        growth = f"{stage['seconds'] / tenth[name]['seconds']:.1f}"
        Table(material.page, "stages", header).put(name, [name, *_usage(tenth[name]), *_usage(stage), growth])


def _als(material: Material, key: str, ratings: int, users: int, *settings: str) -> None:
    ratings, users = round(ratings * material.fraction), round(users * material.fraction)
    job_runs.warm_up(material.data)
    command = [PLOTREC, "run", "--ratings", ratings_alone(ratings, users)]
    command += [f"--set={setting}" for setting in (*_ALS_ALONE, *settings)]
    run = measure_run(f"{key}-{material.fraction:g}", command, SOURCES, material.reuse, watch=True)
    names = ["ingest", "train", "recommend", "publish"]
    header = ["Simulated input", *(f"`{name}`" for name in names), "All", "Memory", "Shuffled", "Driver's Python"]
    what = ", ".join([f"{ratings / 1e6:g}M ratings by {users:,} users", *(f"`{setting}`" for setting in settings)])
    cells = [what, *(f"{run.stages[name]['seconds']:.0f} s" for name in names), *_usage(_with_total(run)["all"])]
    Table(material.page, "ratings", header).put(key, [*cells, f"{run.driver_memory / 2**30:.1f} GiB"])


def many_ratings(material: Material) -> None:
    _als(material, "many-ratings", 100_000_000, 640_000)


def sparse_users(material: Material) -> None:
    _als(material, "sparse-users", 25_000_000, 5_000_000, "spark.driver.memory=2g", "top_k=10")


# Whole commands come first, while this process holds no Spark session.
_COMMANDS = [stages, many_ratings, sparse_users, sizes.commands, nights.night]
_OF_ACCURACY = [nights.ten_nights, approximate.recall, social.friends, social.beside_cornac]
PARTS = {part.__name__: part for part in [*_COMMANDS, sizes.shards, sizes.models, sizes.spaces, *_OF_ACCURACY]}

if __name__ == "__main__":
    command_line.main(__doc__, list(PARTS), lambda name, material: PARTS[name](material))
