"""Training any model: on one shard's ratings, and as a Spark stage."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from plotrec.arrays import Arrays, offsets_of, row_lists
from plotrec.errors import InputError
from plotrec.ingest.catalogue import Catalogue
from plotrec.ingest.ratings import Ratings
from plotrec.models.feedback import Profiles, survey
from plotrec.models.model import Fitting, Model, Users
from plotrec.spark.blocks import Blocks
from plotrec.spark.rounds import Outcome, Rounds, Shard, train
from plotrec.spark.workspace import Workspace


def require_suitable(name: str, model: Model, ratings: Ratings, catalogue: Catalogue) -> None:
    if model.needs_explicit and not ratings.explicit:
        raise InputError(f"model {name}: needs explicit ratings")
    if model.most_ratings and (count := catalogue.rating_counts.sum()) > model.most_ratings:
        raise InputError(f"model {name}: takes up to {model.most_ratings:,} ratings, not {count:,}")


def fit_shard(model: Model, shard: Shard, profiles: Profiles, size: int, explicit: bool, seed: int) -> Fitting:
    """To the model's own arrays this adds `scale`, and `rated` with their `item_counts`, `_sums` and `_liking`."""
    feedback = yield from survey(shard, profiles, size, explicit)
    users, trained = yield from model.fit(shard, feedback, seed)
    sums = [np.bincount(feedback.items, values, len(feedback.rated)) for values in (profiles.values, feedback.liking())]
    item_sums, item_liking = (yield np.array(sums, np.float64)).copy()
    totals = {"item_counts": feedback.item_counts, "item_sums": item_sums, "item_liking": item_liking}
    return users, trained | totals | {"rated": feedback.rated, "scale": np.array(feedback.scale)}


def users_of(block: Arrays) -> Users:
    return Users(Profiles(block["offsets"], block["items"], block["values"]), block["user_vectors"])


@dataclass(frozen=True)
class Trained:
    model: Model
    shared: Arrays
    users: Blocks
    """`user_ids`, and what `users_of` reads."""

    def user_rows(self) -> DataFrame:
        def rows(block: Arrays) -> list[pa.RecordBatch]:
            profiles, vectors = users_of(block)
            columns = [block["user_ids"], row_lists(vectors), profiles.lengths, profiles.sums()]
            return [pa.record_batch(columns, ["user_id", "vector", "rating_count", "rating_sum"])]

        return self.users.rows(rows, "user_id string, vector array<float>, rating_count long, rating_sum double")


def _train(model: Model, shard: Shard, ids: pa.Array, explicit: bool, seed: int) -> Rounds:
    profiles, blocks = Profiles.from_blocks(shard.blocks, ids), []
    vectors, shared = yield from fit_shard(model, shard, profiles, len(ids), explicit, seed)
    starts = offsets_of(np.array([len(block["user_ids"]) for block in shard.blocks]))
    for block, own in zip(shard.blocks, map(slice, starts, starts[1:]), strict=False):
        blocks.append({"user_ids": block["user_ids"], "user_vectors": vectors[own], **profiles.part(own)._asdict()})
    return Outcome(shared, blocks)


def fit(workspace: Workspace, model: Model, ratings: Ratings, catalogue: Catalogue) -> Trained:
    shipped, explicit, seed = workspace.ship({"ids": catalogue.ids}), ratings.explicit, workspace.seed
    result = train(workspace, ratings.blocks, lambda shard: _train(model, shard, shipped.load()["ids"], explicit, seed))
    return Trained(model, *result)
