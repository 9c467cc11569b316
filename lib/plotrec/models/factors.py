"""The interface of a model that scores a pair as user vector . item vector."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from plotrec.arrays import Arrays, offsets_of, positions, row_lists, row_sums
from plotrec.ingest.catalogue import Catalogue, Scale
from plotrec.ingest.ratings import Ratings
from plotrec.options import Options
from plotrec.spark.blocks import Blocks
from plotrec.spark.rounds import Outcome, Rounds, Shard, train
from plotrec.spark.workspace import Workspace


@dataclass(frozen=True)
class Feedback:
    """One shard's ratings: user n gave `values[offsets[n]:offsets[n + 1]]` to the same run of `items`."""

    offsets: np.ndarray
    items: np.ndarray
    """Numbered among the rated items."""
    values: np.ndarray
    item_counts: np.ndarray
    """Over all shards."""
    scale: Scale
    explicit: bool

    def liking(self) -> np.ndarray:
        """How much each rating says "more like this", from 0 up; about a half for an ordinary one."""
        if not self.explicit:
            return np.log1p(self.values) / np.float32(2 * self.scale.mean_log or 1)
        return 1 / (1 + np.exp(np.clip(-2 * self.standardised(), -30, 30)))

    def standardised(self) -> np.ndarray:
        """Values with mean 0 and deviation 1, so that one set of defaults suits every rating scale."""
        return (self.values - np.float32(self.scale.mean)) / np.float32(self.scale.deviation)


Solving = Generator[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]


class FactorModel(Options, ABC):
    """A subclass's fields are its settings."""

    @abstractmethod
    def solve(self, shard: Shard, feedback: Feedback, seed: int) -> Solving:
        """Train in rounds. Returns this shard's user vectors and the rated items' vectors."""


@dataclass(frozen=True)
class Factors:
    items: np.ndarray
    """Ascending catalogue positions of the rated items, which the next two follow."""
    item_vectors: np.ndarray
    item_liking: np.ndarray
    """The sum of `Feedback.liking`."""
    typical_user: np.ndarray
    """The mean user vector over all ratings."""
    users: Blocks
    """`user_ids`, `user_vectors`, `rating_sums`, and each user's `seen` catalogue positions by `offsets`."""

    def user_rows(self) -> DataFrame:
        def rows(block: Arrays) -> list[pa.RecordBatch]:
            columns = [
                block["user_ids"],
                row_lists(block["user_vectors"]),
                np.diff(block["offsets"]),
                block["rating_sums"],
            ]
            return [pa.record_batch(columns, ["user_id", "vector", "rating_count", "rating_sum"])]

        return self.users.rows(rows, "user_id string, vector array<float>, rating_count long, rating_sum double")


def _train(model: FactorModel, shard: Shard, rated: Arrays, scale: Scale, explicit: bool, seed: int) -> Rounds:
    codes = [positions(block["item_ids"], rated["ids"])[block["codes"]] for block in shard.blocks]
    lengths = np.concatenate([np.diff(block["offsets"]) for block in shard.blocks])
    values = np.concatenate([block["values"] for block in shard.blocks], dtype=np.float32)
    feedback = Feedback(offsets_of(lengths), np.concatenate(codes), values, rated["counts"], scale, explicit)
    users, items = yield from model.solve(shard, feedback, seed)

    liking = np.bincount(feedback.items, feedback.liking(), len(items)).astype(np.float64)
    shared = {"item_vectors": items, "item_liking": (yield liking).astype(np.float32)}
    shared["typical_user"] = ((yield lengths @ users.astype(np.float64)) / rated["counts"].sum()).astype(np.float32)
    by_block = np.split(users, offsets_of(np.array([len(block["user_ids"]) for block in shard.blocks]))[1:-1])
    blocks = [
        {
            "user_ids": block["user_ids"],
            "user_vectors": vectors,
            "rating_sums": row_sums(block["offsets"], block["values"]),
            "offsets": block["offsets"],
            "seen": rated["items"][seen],
        }
        for block, vectors, seen in zip(shard.blocks, by_block, codes, strict=True)
    ]
    return Outcome(shared, blocks)


def fit(workspace: Workspace, model: FactorModel, ratings: Ratings, catalogue: Catalogue) -> Factors:
    items = np.flatnonzero(catalogue.rating_counts).astype(np.int32)
    rated = workspace.ship({"ids": catalogue.ids.take(items), "items": items, "counts": catalogue.rating_counts[items]})
    scale, explicit, seed = catalogue.scale, ratings.explicit, workspace.seed
    assert scale
    shared, users = train(
        workspace, ratings.blocks, lambda shard: _train(model, shard, rated.load(), scale, explicit, seed)
    )
    return Factors(items, users=users, **shared)
