"""Bringing an exact search up to date, with exactly the result of searching again.

Every item outside a query's heap ranks below all that are in it. That stays true if an entry whose vector has changed
or gone gives way to a placeholder as good as the heap's worst, and all changed vectors are then offered. So a heap
that still has k real entries has the k best. Only the other queries, and the changed ones, meet every item.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from plotrec.arrays import Arrays, id_keys, positions, slices
from plotrec.kernels.selector import EMPTY
from plotrec.search.metrics import metric_of
from plotrec.search.neighbours import SCHEMA, SPARE, Search, arranged, queries_a_task
from plotrec.search.stand_ins import stand_ins_of
from plotrec.search.topk import SearchOptions, offer_all, whole_groups
from plotrec.spark.tasks import Batches, run_numbered, run_tasks
from plotrec.spark.workspace import Shipped, Workspace
from plotrec.vectors.space import ItemVectors

_LABEL_BITS = 0xFFFFFFFF
_MOST_CHANGED = 0.25  # beyond that, searching everything is as quick


def memory_of(space: ItemVectors, ids: pa.Array) -> Arrays:
    """What a later update needs, besides the heaps and the axes."""
    digests, others = space.digests().copy(), np.flatnonzero((stand_ins := stand_ins_of(space)) != space.items)
    digests[others] += np.where(stand_ins[others] < 0, np.uint64(1), id_keys(ids.take(stand_ins[others].clip(0))))
    return {"ids": ids, "items": space.items, "digests": digests, "is_settled": space.is_settled()}


@dataclass(frozen=True)
class Changes:
    labels: np.ndarray
    """For each earlier label, today's; or -1 if its vector has changed or gone."""
    is_changed: np.ndarray
    """For each of the space's items, as is the next."""
    needs_search: np.ndarray

    @classmethod
    def between(cls, earlier: Arrays, today: Arrays, k: int) -> "Changes | None":
        """None if an update would save nothing."""
        rows = positions(today["ids"].take(today["items"]), earlier["ids"].take(earlier["items"]))
        is_same = (rows >= 0) & (earlier["digests"][rows] == today["digests"])
        if is_same.mean() < 1 - _MOST_CHANGED or is_same.sum() <= k + SPARE:
            return None
        labels = np.full(len(earlier["ids"]), -1)
        labels[earlier["items"][rows[is_same]]] = today["items"][is_same]
        return cls(labels, ~is_same, ~(is_same & earlier["is_settled"][rows] & today["is_settled"]))


def _is_real(heaps: np.ndarray) -> np.ndarray:
    return (heaps & _LABEL_BITS) != 0


def _carried(heaps: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Earlier heaps, which are sorted, with today's labels and with placeholders."""
    is_real, worst = _is_real(heaps), heaps[:, :1]
    today = labels[np.where(is_real, _LABEL_BITS - (heaps & _LABEL_BITS), 0)]
    placeholder = np.where(_is_real(worst), (worst | _LABEL_BITS) + 1, worst)
    renamed = np.where(today < 0, placeholder, (heaps | _LABEL_BITS) - today)
    return np.sort(np.where(is_real, renamed, heaps), axis=1)


def _update(search: Search, changed: Shipped, batches: Batches) -> Batches:
    short = [np.zeros(0, np.int64)]
    for batch in batches:
        places = changed.load()["places"][positions(batch["item_id"], search.shipped.load()["ids"])]
        if not len(own := places[places >= 0]):
            continue
        best, kept = search.selector(own), batch["heap"].filter(places >= 0).to_pylist()
        heaps = np.frombuffer(b"".join(kept), np.int64).reshape(best.heaps.shape)
        best.heaps = _carried(heaps, changed.load()["new_labels"])
        offer_all(search.metric, search.shipped.load()["rows"][own], best, changed.load, search.block_size)

        heaps = np.sort(best.heaps, axis=1)
        is_whole = (_is_real(heaps).sum(axis=1) >= search.k) | (heaps[:, 0] == EMPTY)
        short.append(own[~is_whole])
        if len(own := own[is_whole]):
            best.heaps = np.where(_is_real(heaps), heaps, EMPTY)[is_whole]
            yield search.batch(own, search.ranking(own, best), heaps[is_whole])
    again = np.sort(np.concatenate(short))
    yield from (search.exact_batch(again[part]) for part in slices(len(again), search.block_size))


def update_neighbours(
    workspace: Workspace, space: ItemVectors, ids: pa.Array, k: int, options: SearchOptions, axes: np.ndarray,
    earlier: DataFrame, changes: Changes,
) -> DataFrame:  # fmt: skip
    """Like `find_neighbours`, from the rows of an `earlier` search with the same metric, `k` and `axes`."""
    items, order = arranged(space, ids, axes)
    search = Search(metric_of(space), workspace.ship(items), k, whole_groups(options.block_size))
    is_changed, needs_search = changes.is_changed[order], changes.needs_search[order]
    places = np.full(len(ids) + 1, -1)  # the last is for an id that has gone
    places[items["items"][~needs_search]] = np.flatnonzero(~needs_search)
    rows = {name: items[name][np.flatnonzero(is_changed)] for name in ("rows", "labels")}
    fresh = np.flatnonzero(needs_search)
    changed = workspace.ship(rows | {"places": places, "new_labels": changes.labels, "fresh": fresh})
    lists = run_tasks(earlier.select("item_id", "heap"), lambda _, batches: _update(search, changed, batches), SCHEMA)
    size = queries_a_task(len(fresh), workspace.cores, search.block_size)

    def afresh(number: int) -> Iterator[pa.RecordBatch]:
        yield search.exact_batch(changed.load()["fresh"][number * size : (number + 1) * size])

    return lists.union(run_numbered(workspace.spark, -(-len(fresh) // size), afresh, SCHEMA)) if len(fresh) else lists
