"""Each user's best unseen items, and the list for a visitor of whom nothing is known."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from plotrec.arrays import Arrays
from plotrec.ingest.catalogue import Catalogue
from plotrec.models.content import NOTHING, AllItems
from plotrec.models.factors import Factors
from plotrec.search.metrics import Dot, lengths, principal_axes, rotate
from plotrec.search.topk import Barred, SearchOptions, top_k, whole_groups
from plotrec.spark.driver import driver_frame
from plotrec.spark.workspace import Workspace

_SCHEMA = "user_id string, entries array<struct<rank: int, item_id: string, source: string, score: float>>"
_SOURCES = ("model", "content")


def _servable(items: AllItems, catalogue: Catalogue) -> np.ndarray:
    return np.flatnonzero(catalogue.is_candidate & (items.basis != NOTHING))


def recommend(
    workspace: Workspace, factors: Factors, items: AllItems, catalogue: Catalogue, k: int, options: SearchOptions
) -> DataFrame:
    """One row a user, with their list in `entries`."""
    labels, axes = _servable(items, catalogue), principal_axes(factors.item_vectors)
    labels = labels[np.argsort(-lengths(items.vectors)[labels], kind="stable")]  # long vectors raise the floors early
    sources = pa.array(_SOURCES).take(np.minimum(items.basis, len(_SOURCES) - 1))
    content = {"rows": rotate(items.vectors[labels], axes), "labels": labels, "ids": catalogue.ids, "sources": sources}
    shipped, block_size = workspace.ship(content), whole_groups(options.block_size)

    def search(users: Arrays) -> Iterator[pa.RecordBatch]:
        for start in range(0, len(users["user_ids"]), block_size):
            part, known = slice(start, start + block_size), shipped.load()
            seen = Barred(users["offsets"][start : start + block_size + 1], users["seen"])
            ranking = top_k(Dot(), rotate(users["user_vectors"][part], axes), seen, shipped.load, k, block_size)
            entries = ranking.as_lists(item_id=known["ids"], source=known["sources"])
            yield pa.record_batch({"user_id": users["user_ids"][part], "entries": entries})

    return factors.users.rows(search, _SCHEMA)


def popular(workspace: Workspace, factors: Factors, items: AllItems, catalogue: Catalogue, k: int) -> DataFrame:
    """The most liked items. Unrated ones follow if there is room, in the order that a typical user would want."""
    liking, labels = np.zeros(len(catalogue.ids)), _servable(items, catalogue)
    liking[factors.items] = factors.item_liking
    best = labels[np.lexsort([-(items.vectors @ factors.typical_user)[labels], -liking[labels]])[:k]]
    rows = zip(range(1, k + 1), catalogue.ids.take(best).to_pylist(), liking[best].tolist(), strict=False)
    return driver_frame(workspace.spark, list(rows), "rank int, item_id string, score float")
