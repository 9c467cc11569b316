"""Who gets a list."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from plotrec.arrays import Arrays, positions
from plotrec.ingest.users import select_users
from plotrec.spark.blocks import Blocks
from plotrec.spark.workspace import Workspace

STRANGERS = "stranger_ids"
"""In a block of the audience: the listed users of whom nothing is known."""
_LISTED = "listed_ids"


def _pack(listed: pa.Table) -> Arrays:
    return {_LISTED: pc.unique(listed["user_id"]).sort()}


def _choose(since: float | None, block: Arrays) -> Arrays:
    listed, wanted = block.pop(_LISTED, None), np.ones(len(block["user_ids"]), bool)
    if since is not None:
        times = block["times"] if "times" in block else block["timestamp"]  # after training, or before
        wanted &= np.maximum.reduceat(times, block["offsets"][:-1]) >= since
    if listed is None:
        return select_users(block, wanted)
    wanted &= positions(block["user_ids"], listed) >= 0
    return select_users(block, wanted) | {STRANGERS: listed.filter(positions(listed, block["user_ids"]) < 0)}


def audience(workspace: Workspace, users: Blocks, listed: DataFrame | None, since: float | None) -> Blocks:
    """Of these users, those who are `listed` and were active `since` then. None sets no limit."""
    if listed is None and since is None:
        return users
    joined = users.beside(listed, F.col("user_id"), _pack) if listed else users
    return joined.map(partial(_choose, since)).kept(workspace)
