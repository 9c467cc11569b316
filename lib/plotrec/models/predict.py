"""A rating for any pair: by the model where it knows both sides, and by the best that is left where it does not."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, positions
from plotrec.ingest.catalogue import Catalogue
from plotrec.ingest.ratings import sorted_codes
from plotrec.models.content import MODEL, NOTHING, AllItems
from plotrec.models.factors import Factors
from plotrec.spark.blocks import Blocks
from plotrec.spark.workspace import Workspace

_SCHEMA = "user_id string, entries array<struct<item_id: string, prediction: double, source: string>>"
_SOURCES = ("model", "content", "user_mean", "popularity")  # an item's basis, then the source for an unknown user
_PRIOR_RATINGS = 2
_PAIRS_AT_ONCE = 16_384


def _pack(pairs: pa.Table) -> Arrays:
    (user_ids, users), (item_ids, items) = sorted_codes(pairs["user_id"]), sorted_codes(pairs["item_id"])
    width = max(len(item_ids), 1)
    users, items = np.divmod(np.unique(users.astype(np.int64) * width + items), width)
    return {"asking_ids": user_ids, "asked_ids": item_ids, "asking": users, "asked": items}


def predict(
    workspace: Workspace, factors: Factors, items: AllItems, catalogue: Catalogue, pairs: DataFrame
) -> DataFrame:
    """One row a user, with a prediction for each of their distinct pairs in `entries`."""
    scale, typical_user, typical_item = catalogue.scale, factors.typical_user, items.typical
    assert scale
    # On both sides an extra last row stands for the unknown, which `positions` numbers -1.
    vectors, basis = np.vstack([items.vectors, typical_item]), np.append(items.basis, NOTHING)
    shipped = workspace.ship({"ids": catalogue.ids, "vectors": vectors, "basis": basis})

    def score(block: Arrays) -> Iterator[pa.RecordBatch]:
        known = shipped.load()
        users = positions(block["asking_ids"], block["user_ids"])[block["asking"]]
        asked = positions(block["asked_ids"], known["ids"])[block["asked"]]
        user_vectors = np.vstack([block["user_vectors"], typical_user])
        means = (block["rating_sums"] + _PRIOR_RATINGS * scale.mean) / (np.diff(block["offsets"]) + _PRIOR_RATINGS)
        # The model's biases are measured against the films that were rated. For any other film the user's own mean
        # is the better start, moved by how the film differs from a typical one.
        shifts = np.append(means, scale.mean) - (user_vectors * typical_item).sum(axis=1, dtype=np.float64)

        predictions = np.where(known["basis"][asked] == MODEL, 0, shifts[users])
        for start in range(0, len(users), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            predictions[part] += (user_vectors[users[part]] * known["vectors"][asked[part]]).sum(
                axis=1, dtype=np.float64
            )
        sources = pa.array(_SOURCES).take(np.where(users < 0, len(_SOURCES) - 1, known["basis"][asked]))
        columns = [block["asked_ids"].take(block["asked"]), np.clip(predictions, scale.lowest, scale.highest), sources]
        entries = pa.StructArray.from_arrays(columns, ["item_id", "prediction", "source"])
        offsets = np.searchsorted(block["asking"], np.arange(len(block["asking_ids"]) + 1))
        yield pa.record_batch({"user_id": block["asking_ids"], "entries": pa.ListArray.from_arrays(offsets, entries)})

    packed = Blocks.pack(pairs.select("user_id", "item_id"), F.col("user_id"), factors.users.layout, _pack)
    return packed.merge(factors.users).rows(score, _SCHEMA)
