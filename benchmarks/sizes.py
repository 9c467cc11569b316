"""Every command, model and space on a small and a large input, and every trainer at 1 and at 8 shards."""

import uuid
from dataclasses import replace
from functools import cache
from pathlib import Path

import job_runs
from harness import verdict
from in_session import InSession
from material import Material
from page import Table
from plotrec.models.registry import ModelOptions
from plotrec.query.release import LiveRelease
from plotrec.query.text_models import export_words
from plotrec.vectors.registry import HYBRID_SPACE, TASTE_SPACE, TEXT_SPACES
from processes import PLOTREC, SOURCES, Run, command_output, measure

LIMIT = 180
"""Seconds, after which a model or a space is stopped."""
_MOST_SHARDING_COST = 1.5
_UNTRAINED = ["pretrained", "encoder", "cnn"]  # `teics` trains the network, if asked to
Files = tuple[Path, Path]


def _small(material: Material) -> Files:
    return material.data / "ml-100k/plots.csv.gz", material.data / "ml-100k/u.data"


def _large(material: Material) -> Files:
    return material.tenth.job_input / "items.parquet", material.tenth.job_input / "ratings.parquet"


def _small_run(material: Material) -> Run:
    job_runs.warm_up(material.data)
    items, ratings = _small(material)
    return measure("ml-100k", [PLOTREC, "run", "--items", items, "--ratings", ratings], SOURCES, material.reuse)


def commands(material: Material) -> None:
    table = Table(material.page, "commands", ["Command", "Small", "Target", "Large"])
    runs = _small_run(material), job_runs.with_defaults(replace(material, reuse=True))

    def put(name: str, small: float, large: float | None, target: float | None = None) -> None:
        met = verdict(f"{target} s", small <= target) if target else ""
        table.put(name.replace("--", ""), [f"`{name}`", f"{small:.1f} s", met, f"{large:.1f} s" if large else ""])

    def seconds(*arguments: object) -> float:
        return command_output(PLOTREC, *arguments).seconds

    def look_ups(out: Path) -> dict[str, float]:
        release = LiveRelease(str(out))
        title = release.read("items", "title, rating_count", "ORDER BY rating_count DESC LIMIT 1")
        item = release.read("neighbours", "item_id", "LIMIT 1")[0][0].as_py()
        asked: dict[str, list[object]] = {
            "similar": [title[0][0].as_py()], "similar --id": [item], "similar --word": ["murder"],
            "recommend": ["1"], "topics": [], "export-words": [material.scratch / f"{uuid.uuid4().hex}.bin"],
        }  # fmt: skip
        return {name: seconds(*name.split(), *rest, "--out", out) for name, rest in asked.items()}

    put("demo", seconds("demo", "--out", material.scratch / "demo"), None, 30)
    put("run", runs[0].seconds, runs[1].seconds, 60)
    small, large = (look_ups(run.out) for run in runs)
    for name in small:
        put(name, small[name], large[name])
    put("jars", seconds("jars"), None)
    evaluations = [
        seconds("evaluate", "--items", items, "--ratings", ratings, "--out", material.scratch / uuid.uuid4().hex)
        for items, ratings in (_small(material), _large(material))
    ]
    put("evaluate", evaluations[0], evaluations[1])


@cache
def _read(material: Material, items: Path, ratings: Path | None, kind: str | None = None) -> InSession:
    return InSession.read(material.workspace, items, ratings, kind)


def models(material: Material) -> None:
    stages = ["train", "recommend", "predict"]
    table = Table(
        material.page, "models", ["Model", *(f"{size}: `{own}`" for size in ("Small", "Large") for own in stages)]
    )
    _read(material, *_small(material), "explicit").stages({"vectors.spaces": []}, LIMIT)  # warms the session up
    for name, model in ModelOptions():
        cells = [f"`{name}`"]
        for files in (_small(material), _large(material)):
            job = _read(material, *files, "explicit" if model.predicts_ratings else "implicit")
            times = job.stages({"model": name, "vectors.spaces": []}, LIMIT, stages)
            cells += times if model.predicts_ratings else [*times[:2], ""]
        table.put(name, cells)


def spaces(material: Material) -> None:
    stages = ["vectors", "neighbours"]
    table = Table(
        material.page, "spaces", ["Space", *(f"{size}: `{own}`" for size in ("Small", "Large") for own in stages)]
    )
    export_words(LiveRelease(str(_small_run(material).out)), words := material.scratch / "words.bin", None)
    _read(material, _small(material)[0], None).stages({}, LIMIT)  # warms the session up
    for name in [*TEXT_SPACES, TASTE_SPACE, HYBRID_SPACE]:
        cells, is_text = [f"`{name}`"], name in TEXT_SPACES
        model = None if is_text else "implicit_als"
        changes: dict[str, object] = {"vectors.spaces": [name], "vectors.pretrained.path": str(words), "model": model}
        for items, ratings in (_small(material), _large(material)):
            job = _read(material, items, None) if is_text else _read(material, items, ratings, "implicit")
            cells += job.stages(changes, LIMIT, [f"{stage}.{name}" for stage in stages])
        table.put(name, cells)


def shards(material: Material) -> None:
    cores = material.workspace.cores
    header = ["Trainer", "1 shard", "A shard a core", "8 shards", "8 to 1", "8 to a shard a core", "Limit"]
    warm_up = InSession.read(replace(material.workspace, shards=cores), *_small(material))
    jobs = [InSession.read(replace(material.workspace, shards=count), *_large(material)) for count in (1, cores, 8)]
    for name in [*(space for space in TEXT_SPACES if space not in _UNTRAINED), *ModelOptions.model_fields]:
        _, one, usual, eight = (job.training_seconds(name) for job in [warm_up, *jobs])
        met = verdict(f"{_MOST_SHARDING_COST}", eight <= _MOST_SHARDING_COST * min(one, usual))
        cells = [
            f"`{name}`",
            *(f"{own:.1f} s" for own in (one, usual, eight)),
            f"{eight / one:.2f}",
            f"{eight / usual:.2f}",
        ]
        Table(material.page, "shards", header).put(name, [*cells, met])
