"""Blocks of users, and the settings that say who gets a list.

In such a block, an array whose name starts with `user_` has a row for each user, `item_ids` belongs to all of them,
and every other array has the runs that `offsets` marks.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pydantic import Field

from plotrec.arrays import Arrays, offsets_of
from plotrec.ingest.source import Source
from plotrec.spark.blocks import Blocks
from plotrec.spark.workspace import Workspace


class UsersSource(Source):
    active_within_days: float | None = Field(None, gt=0)
    """Only users who rated or viewed something within this many days of the newest row get a list. Unset: all do."""


def select_users(block: Arrays, wanted: np.ndarray) -> Arrays:
    """The block with only the users in this mask."""
    lengths = np.diff(block["offsets"])
    rows, chosen = np.repeat(wanted, lengths), {"offsets": offsets_of(lengths[wanted])}
    for name, array in block.items():
        if name == "item_ids":
            chosen[name] = array
        elif name != "offsets":
            mask = wanted if name.startswith("user_") else rows
            chosen[name] = array.filter(mask) if isinstance(array, pa.Array) else array[mask]
    return chosen


def cut_to_fit(workspace: Workspace, users: Blocks, size: int, largest_block: int) -> Blocks:
    """The same users in the same shards, in enough blocks to hold this much more, spread evenly over them."""
    before, layout = users.layout, users.layout.holding(size, largest_block)

    def cut(block: Arrays) -> Iterator[Arrays]:
        pieces = block["user_hashes"].astype(np.int64) % layout.blocks // before.blocks
        return (select_users(block, pieces == piece) for piece in range(layout.blocks // before.blocks))

    return users if layout == before else users.split(layout, cut).kept(workspace)
