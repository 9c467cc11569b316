"""A space's `neighbours` stage: a whole search, or an update of the live release's."""

from collections.abc import Callable

import numpy as np
from pyspark.sql import functions as F

from plotrec.fingerprints import logic
from plotrec.ingest.catalogue import Catalogue
from plotrec.pipeline.build import Build
from plotrec.pipeline.settings import Settings
from plotrec.search.metrics import metric_of
from plotrec.search.neighbours import find_neighbours, is_exact
from plotrec.search.stand_ins import with_stand_ins
from plotrec.search.update import Changes, memory_of, update_neighbours
from plotrec.store.shelf import Draft
from plotrec.vectors.space import ItemVectors


def neighbours_stage(
    build: Build, settings: Settings, catalogue: Catalogue, name: str, vectors: str, load: Callable[[], ItemVectors],
    anchor: str = ""
) -> None:  # fmt: skip
    """`vectors` is the space's identity. The gate expects like lists from two nights that have the same `anchor`."""
    workspace, k, options, stage = build.workspace, settings.top_k, settings.search, f"neighbours.{name}"
    metric = getattr(getattr(settings.vectors, name, None), "metric", None)
    recipe = build.recipe(logic(neighbours_stage), k, metric, options.approximate and options)

    def search(draft: Draft) -> int:
        if len((space := load()).items) < 2:
            return 0
        space, ids = with_stand_ins(space, catalogue.stand_ins(space.items)), catalogue.ids
        memory, earlier = memory_of(space, ids) if is_exact(space, options) else None, build.earlier(stage, recipe)
        before = earlier.load("memory") if memory and earlier and earlier.record.facts.get("has_memory") else None
        if memory and earlier and before and (changes := Changes.between(before, memory, k)):
            axes = before["axes"]
            lists = update_neighbours(workspace, space, ids, k, options, axes, earlier.table("neighbours"), changes)
            draft.facts["counts"] = {f"changed_vectors.{name}": int(changes.is_changed.sum())}
        else:
            axes = metric_of(space).axes(space.vectors)
            lists = find_neighbours(
                workspace, space, ids, k, options, lambda found: draft.facts.update(recall=round(found, 4)), axes
            )
        if memory:
            draft.save("memory", memory | {"axes": axes})
        draft.facts.update(has_memory=bool(memory), anchor=anchor)
        labels = {"space": F.lit(name), "metric": F.lit(space.metric)}
        return draft.add_rows("neighbours", lists.withColumns(labels), len(space.items))

    stand_ins = catalogue.stand_ins(everything := np.arange(len(catalogue.ids)))
    others = np.flatnonzero(stand_ins != everything)
    keys = np.append(catalogue.id_keys, np.uint64(0))
    sources = vectors, keys[others], keys[stand_ins[others]], catalogue.is_allowed[others]
    if (recall := build.stage(stage, recipe, sources, search).record.facts.get("recall")) is not None:
        build.summary.recall[name] = recall
        workspace.progress.note(f"approximate search finds {recall:.1%} of the true {name} neighbours")
