"""Business rules for a user's list: exclusions, diversity, and room for new items."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from plotrec.arrays import Arrays, offsets_of, owners, positions
from plotrec.kernels.lists import rerank
from plotrec.models.model import Users
from plotrec.models.profiles import Profiles
from plotrec.models.serving import Served
from plotrec.search.topk import Ranking
from plotrec.vectors.space import lengths

_POOL_TIMES = 3


def pack_exclusions(pairs: pa.Table) -> Arrays:
    return {f"excluded_{name}s": pairs[name].combine_chunks() for name in ("user_id", "item_id")}


def unlistable(block: Arrays, user_ids: pa.Array, ids: pa.Array, seen: Profiles | None = None) -> Profiles:
    """These users' excluded items in the block, and any that they have `seen`."""
    keys = [owners(seen.offsets) << 32 | seen.items if seen else np.zeros(0, np.int64)]
    if "excluded_user_ids" in block:
        who, what = positions(block["excluded_user_ids"], user_ids), positions(block["excluded_item_ids"], ids)
        keys.append((who.astype(np.int64) << 32 | what)[(who >= 0) & (what >= 0)])
    who, what = np.divmod(np.unique(np.concatenate(keys)), 1 << 32)
    return Profiles(offsets_of(np.bincount(who, minlength=len(user_ids))), what.astype(np.int32), np.zeros(len(who)))


@dataclass(frozen=True)
class Lister:
    served: Served
    diversity: float = 0
    new_share: float = 0
    of_new: Served | None = None
    """The same model, with only the new items as candidates."""

    def lists(self, users: Users, k: int, block_size: int) -> Ranking:
        best = self.served.best_items(users, k * (_POOL_TIMES if self.diversity else 1), block_size)
        if not self.diversity and not self.of_new:
            return best
        prepared = self.served.load()
        lowest = np.where(best.labels >= 0, best.scores, best.scores[:, :1]).min(axis=1)
        penalties, units = np.float32(2 * self.diversity) * (best.scores[:, 0] - lowest), np.zeros((0, 0), np.float32)
        if self.diversity:
            vectors = self.served.model.item_factors(prepared)
            units = (vectors / np.maximum(lengths(vectors), 1e-30)[:, None]).astype(np.float32)
        is_new = np.zeros(len(prepared["basis"]), bool)
        if self.of_new:
            is_new = self.of_new.load()["is_candidate"] > 0
            best = Ranking(*map(np.hstack, zip(best, self.of_new.best_items(users, k, block_size), strict=True)))
        labels, scores = rerank(best.labels, best.scores, penalties, units, is_new, self.new_share, k)
        # A new item that was moved up takes the score of the next, so that scores still fall with rank.
        scores = np.maximum.accumulate(np.where(labels >= 0, scores, -np.inf)[:, ::-1], axis=1)[:, ::-1]
        return Ranking(labels, scores)
