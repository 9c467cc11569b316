"""Implicit ALS beside MLlib's, from the same Parquet files to factors. Quality is recall on held-out pairs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pyspark.ml.recommendation import ALS
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from harness import Comparison, timed
from material import Material
from plotrec.ingest.catalogue import Catalogue, build_catalogue
from plotrec.ingest.ratings import pack_ratings
from plotrec.models.implicit_als import ImplicitAls
from plotrec.models.training import Trained, fit
from plotrec.spark.driver import collect_table
from simulated import simulate_ratings

RATINGS, USERS, ITEMS, K = 11_500_000, 70_000, 20_000, 50
_SCORED_USERS = 2000
MODEL = ImplicitAls(rank=64, iterations=10)


def _matrix(rows: DataFrame, count: int) -> np.ndarray:
    """Rows of (id, vector) as a matrix indexed by id."""
    table, matrix = collect_table(rows.toDF("id", "vector")), np.zeros((count, MODEL.rank), np.float32)
    vectors = table["vector"].combine_chunks().flatten().to_numpy()
    matrix[table["id"].cast("int64").to_numpy()] = vectors.reshape(-1, MODEL.rank)
    return matrix


def _recall(users: np.ndarray, items: np.ndarray, train: pd.DataFrame, test: pd.DataFrame) -> str:
    scores, seen = users[:_SCORED_USERS] @ items.T, train[train.user_id < _SCORED_USERS]
    scores[seen.user_id, seen.item_id] = -np.inf
    floors = np.partition(scores, -K, axis=1)[:, -K]
    return f"{np.mean(scores[test.user_id, test.item_id] >= floors[test.user_id]):.3f}"


def als(material: Material) -> Iterator[Comparison]:
    workspace, users = material.workspace, max(int(USERS * material.fraction), _SCORED_USERS)
    pairs = simulate_ratings(int(RATINGS * material.fraction), users, ITEMS)[["user_id", "item_id"]].astype(np.int32)
    held_out = (pairs.user_id < _SCORED_USERS) & (pairs.index % 10 == 0)
    train, test = pairs[~held_out], pairs[held_out]
    train.to_parquet(material.scratch / "ratings.parquet", index=False, row_group_size=1_000_000)
    rows = workspace.spark.read.parquet(str(material.scratch / "ratings.parquet"))

    def train_ours() -> tuple[Trained, Catalogue]:
        as_read = rows.select(*(F.col(name).cast("string") for name in rows.columns))
        ratings = pack_ratings(workspace, as_read, len(train), explicit=False, half_life=np.inf)
        catalogue = build_catalogue(None, ratings, None)
        return fit(workspace, MODEL, ratings, catalogue, {}), catalogue

    ours = timed(train_ours)
    factors, catalogue = ours.value
    items = np.zeros((ITEMS, MODEL.rank), np.float32)
    items[catalogue.ids.cast("int64").to_numpy()[factors.shared["rated"]]] = factors.shared["item_vectors"]
    recall = _recall(_matrix(factors.user_rows().select("user_id", "vector"), users), items, train, test)

    peer = ALS(
        rank=MODEL.rank, maxIter=MODEL.iterations, implicitPrefs=True, alpha=MODEL.confidence / 2, userCol="user_id",
        itemCol="item_id", numUserBlocks=workspace.cores, numItemBlocks=workspace.cores,
    )  # fmt: skip
    theirs = timed(lambda: peer.fit(rows.withColumn("rating", F.lit(1.0))))
    their_recall = _recall(
        _matrix(theirs.value.userFactors, users), _matrix(theirs.value.itemFactors, ITEMS), train, test
    )
    work = f"Implicit ALS, {len(train) / 1e6:.1f}M simulated ratings"
    yield Comparison(work, ours.seconds, "MLlib", theirs.seconds, f"recall@{K} {recall}, {their_recall}")
