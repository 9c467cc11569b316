"""Who follows whom, packed beside the users' ratings."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, id_keys, offsets_of, positions
from plotrec.ingest.ratings import sorted_codes
from plotrec.spark.blocks import Blocks
from plotrec.spark.workspace import Workspace

MOST_FRIENDS = 1000
"""Of those whom a user follows, only this many count: the heaviest links, and by chance among equals."""
FRIENDS, LINK_WEIGHTS = "user_friends", "user_link_weights"


class Follows(NamedTuple):
    """The links that count."""

    rows: DataFrame
    followers: int
    """About how many users have any."""

    @classmethod
    def among(cls, links: DataFrame) -> "Follows | None":
        weight = F.col("weight") if "weight" in links.columns else F.lit(1.0)
        rows = links.select("user_id", "friend_id", weight.alias("weight"), F.hash("user_id").alias("hash"))
        rows = rows.where((F.col("weight") > 0) & (F.col("user_id") != F.col("friend_id")))
        followers = rows.agg(F.approx_count_distinct("user_id")).collect()[0][0]
        return cls(rows, followers) if followers else None


def _pack(links: pa.Table) -> Arrays:
    (ids, users), (friend_ids, friends) = sorted_codes(links["user_id"]), sorted_codes(links["friend_id"])
    keys, weights = id_keys(friend_ids)[friends], links["weight"].to_numpy()
    rows = np.lexsort([keys, -weights, users])
    rows = rows[np.sort(np.unique(users[rows].astype(np.int64) << 32 | friends[rows], return_index=True)[1])]
    starts = np.searchsorted(users[rows], np.arange(len(ids)))
    kept = rows[np.arange(len(rows)) - starts[users[rows]] < MOST_FRIENDS]
    return {
        "follower_ids": ids, "follower_hashes": links["hash"].to_numpy()[rows[starts]],
        "link_counts": np.bincount(users[kept], minlength=len(ids)), FRIENDS: keys[kept],
        LINK_WEIGHTS: weights[kept].astype(np.float32),
    }  # fmt: skip


def _join(block: Arrays) -> Arrays:
    follower_ids = block.pop("follower_ids")
    ids = pc.unique(pa.concat_arrays([block["user_ids"], follower_ids])).sort()
    raters, followers = positions(block["user_ids"], ids), positions(follower_ids, ids)
    hashes, (ratings, links) = np.zeros(len(ids), np.int32), np.zeros((2, len(ids)), np.int64)
    hashes[raters], hashes[followers] = block["user_hashes"], block.pop("follower_hashes")
    ratings[raters], links[followers] = np.diff(block["offsets"]), block.pop("link_counts")
    lists = {name: pa.LargeListArray.from_arrays(offsets_of(links), block[name]) for name in (FRIENDS, LINK_WEIGHTS)}
    return block | lists | {"user_ids": ids, "user_hashes": hashes, "offsets": offsets_of(ratings)}


def with_links(workspace: Workspace, ratings: Blocks, follows: Follows) -> Blocks:
    """Each user gains two lists: their friends' `id_keys`, and the weights. Followers with no ratings are added."""
    return ratings.beside(follows.rows, F.col("user_id"), _pack).map(_join).kept(workspace)
