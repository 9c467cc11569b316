"""The `sample` stage: the films, neighbours and topics that a release's report shows."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import positions
from plotrec.fingerprints import logic
from plotrec.pipeline.build import Build
from plotrec.report.layout import laid_out
from plotrec.report.topics import Topics
from plotrec.search.metrics import metric_of
from plotrec.spark.driver import collect_table, driver_frame
from plotrec.store.samples import LISTS
from plotrec.store.shelf import Draft
from plotrec.text.spellings import SPELLINGS
from plotrec.vectors.space import ItemVectors

SAMPLE, SAMPLE_FILE = "sample", "sample.json"
_MOST_RATED, _FILMS, _NEIGHBOURS, _LONGEST_TITLE = 200, 400, 5, 100
Film = dict[str, Any]


def topics_in(build: Build) -> list[Topics]:
    stages = {name.partition(".")[2]: build.stored(name) for name in build.records if name.startswith("vectors.")}
    models = {name: stage.model(name) for name, stage in stages.items() if stage.record.facts.get("has_topics")}
    return [Topics.of(name, model, build.stored(SPELLINGS).model(SPELLINGS)) for name, model in models.items()]


def _only(rows: DataFrame, ids: Iterable[str]) -> DataFrame:
    wanted = driver_frame(rows.sparkSession, [(own,) for own in ids], "item_id string")
    return rows.join(F.broadcast(wanted), "item_id", "left_semi")


def _films(items: DataFrame) -> dict[str, Film]:
    """The most rated, which people know, and then some by chance."""
    table = collect_table(items.select("item_id", "rating_count", F.xxhash64("item_id").alias("lot"))).sort_by("lot")
    known = table.sort_by([("rating_count", "descending")])[:_MOST_RATED]
    rows = [*known.to_pylist(), *table[:_FILMS].to_pylist()]
    films = {row["item_id"]: {"ratings": row["rating_count"], "near": {}} for row in rows}
    return dict(list(films.items())[:_FILMS])


def _add_places(films: dict[str, Film], space: ItemVectors, ids: pa.Array) -> None:
    space = space.select(np.flatnonzero(np.isin(space.items, positions(pa.array(list(films)), ids))))
    if len(space.items):
        rows = (metric := metric_of(space)).rows(space.vectors)
        for item, place in zip(ids.take(space.items).to_pylist(), laid_out(metric.between(rows, rows)), strict=True):
            films[item]["place"] = place.round(3).tolist()


def sample_stage(build: Build, ids: pa.Array, spaces: Mapping[str, Callable[[], ItemVectors]]) -> None:
    """The map is of the first of the published `spaces`."""
    spaces = {name: load for name, load in spaces.items() if build.records[f"neighbours.{name}"].rows}

    def gather(draft: Draft) -> int:
        films, mapped = _films(items := build.stored("items").table("items")), next(iter(spaces), None)
        if mapped:
            _add_places(films, spaces[mapped](), ids)
            lists = _only(build.table("neighbours", [f"neighbours.{name}" for name in spaces]), films)
            heads = (F.slice(f"{LISTS}.{name}", 1, _NEIGHBOURS) for name in ("neighbour_id", "score"))
            for item, space, others, scores in lists.select("item_id", "space", *heads).collect():
                films[item]["near"][space] = [(own, round(score, 2)) for own, score in zip(others, scores, strict=True)]
        named = {*films, *(other for film in films.values() for near in film["near"].values() for other, _ in near)}
        title, genre = F.coalesce("title", F.concat(F.lit("item "), "item_id")), F.substring_index("genres", "|", 1)
        facts = _only(items, named).select("item_id", *(own.substr(1, _LONGEST_TITLE) for own in (title, genre)))
        titles = {item: (title, genre) for item, title, genre in facts.collect()}
        for item, film in films.items():
            film["title"], film["genre"] = titles[item]
            film["near"] = {
                name: [(titles[own][0], score) for own, score in near] for name, near in film["near"].items()
            }
        sample = {"films": list(films.values()), "spaces": list(spaces), "topics": list(map(asdict, topics_in(build)))}
        (draft.folder / SAMPLE_FILE).write_text(json.dumps(sample))
        return len(films)

    read = [own.identity for name, own in build.records.items() if name.startswith(("items", "neighbours", "vectors"))]
    build.stage(SAMPLE, build.recipe(logic(sample_stage)), read, gather)
