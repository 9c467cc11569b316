"""Whose answers an evaluation judges: a model's as the nightly job would serve them, or another system's lists."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from plotrec.arrays import Arrays, positions
from plotrec.evaluation.answers import Answers
from plotrec.evaluation.rows import Rows, places_within
from plotrec.ingest.ratings import NO_TIME
from plotrec.models.model import Asked, Users
from plotrec.models.profiles import Profiles
from plotrec.models.serving import Served, most_liked


class ModelAnswers(Answers):
    def __init__(
        self, served: Served, profiles: Profiles, vectors: np.ndarray, is_known: np.ndarray, block_size: int
    ) -> None:
        self._served, self._users, self._block_size = served, Users(profiles, vectors), block_size
        self._rows = np.where(is_known, np.cumsum(is_known) - 1, -1)

    def as_ratings(self, rows: Rows, scores: Callable[[], np.ndarray]) -> np.ndarray:
        when = np.where(rows.times == NO_TIME, np.nan, rows.times)
        return self._served.as_ratings(self._users, Asked(self._rows[rows.users], rows.items, when, scores))

    def score(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self._served.score(self._users, self._rows[users], items)

    def lists(self, users: np.ndarray, k: int) -> np.ndarray:
        rows, lists = self._rows[users], np.full((len(users), k), -1)
        popular = most_liked(self._served.load(), k).labels
        lists[rows < 0, : len(popular)] = popular

        places = np.flatnonzero(rows >= 0)
        asked = self._users.select(np.bincount(rows[places], minlength=len(self._users.vectors)) > 0)
        for part in (slice(start, start + self._block_size) for start in range(0, len(places), self._block_size)):
            labels = self._served.best_items(asked.part(part), k, self._block_size).labels
            lists[places[part], : labels.shape[1]] = labels
        return lists


def pack_lists(table: pa.Table) -> Arrays:
    table = table.sort_by("item_id")  # so that equal ranks do not fall by order of arrival
    ids = {f"listed_{name}s": table[name].combine_chunks() for name in ("user_id", "item_id")}
    return ids | {"listed_ranks": table["rank"].to_numpy()}


class GivenLists(Answers):
    """Ranks only give the order, so they may start anywhere."""

    def __init__(self, blocks: list[Arrays], user_ids: pa.Array, item_ids: pa.Array) -> None:
        def numbered(name: str, ids: pa.Array) -> np.ndarray:
            return positions(pa.concat_arrays([block[name] for block in blocks]), ids)

        users, items = numbered("listed_user_ids", user_ids), numbered("listed_item_ids", item_ids)
        order, ranks = np.argsort(users, kind="stable"), np.concatenate([block["listed_ranks"] for block in blocks])
        self._users, self._items = users[order], items[order]
        self._places = places_within(self._users, ranks[order])

    def lists(self, users: np.ndarray, k: int) -> np.ndarray:
        lists, wanted = np.full((len(users), k), -1), (self._places < k) & np.isin(self._users, users)
        lists[np.searchsorted(users, self._users[wanted]), self._places[wanted]] = self._items[wanted]
        return lists
