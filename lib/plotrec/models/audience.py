"""Who gets a list."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, owners, positions
from plotrec.ingest.users import select_users
from plotrec.spark.blocks import Blocks
from plotrec.spark.driver import collect_table
from plotrec.spark.workspace import Workspace

STRANGERS = "stranger_ids"
"""In a block of the audience: the listed users of whom nothing is known."""
_LISTED = "listed_ids"
_HASHES = 2**20


def _pack(listed: pa.Table) -> Arrays:
    return {_LISTED: pc.unique(listed["user_id"]).sort()}


def _perhaps_listed(workspace: Workspace, users: Blocks, listed: DataFrame) -> Blocks:
    """Those who share a hash with a listed user, so that a short list does not shuffle everybody's vectors."""
    hashes = collect_table(listed.select(F.pmod(F.hash("user_id"), F.lit(_HASHES)).alias("hash")).distinct())
    shipped = workspace.ship({"uses": np.bincount(hashes["hash"].to_numpy(), minlength=_HASHES).astype(np.uint8)})
    return users.map(lambda block: select_users(block, shipped.load()["uses"][block["user_hashes"] % _HASHES] > 0))


def _choose(since: float | None, block: Arrays) -> Arrays:
    listed, wanted = block.pop(_LISTED, None), np.ones(len(block["user_ids"]), bool)
    if since is not None:
        times = block["times"] if "times" in block else block["timestamp"]  # after training, or before
        wanted &= np.bincount(owners(block["offsets"])[times >= since], minlength=len(wanted)) > 0
    if listed is None:
        return select_users(block, wanted)
    wanted &= positions(block["user_ids"], listed) >= 0
    return select_users(block, wanted) | {STRANGERS: listed.filter(positions(listed, block["user_ids"]) < 0)}


def audience(workspace: Workspace, users: Blocks, listed: DataFrame | None, since: float | None) -> Blocks:
    """Of these users, those who are `listed` and were active `since` then. None sets no limit."""
    if listed is None and since is None:
        return users
    if listed:
        users = _perhaps_listed(workspace, users, listed).beside(listed, F.col("user_id"), _pack)
    return users.map(partial(_choose, since)).kept(workspace)
