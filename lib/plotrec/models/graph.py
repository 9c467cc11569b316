"""Links between users, who may be on different shards. What crosses between shards is never a row for each link."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse

from plotrec.arrays import Arrays, id_keys, offsets_of, slices
from plotrec.ingest.links import FRIENDS, LINK_WEIGHTS
from plotrec.spark.rounds import Shard, gather

FRIENDS_LATEST = 500
"""How many of a friend's ratings and views are read."""
_FLOATS_A_ROUND = 16_000_000
Summing = Generator[np.ndarray, np.ndarray, np.ndarray]


class Links(NamedTuple):
    """One shard's. User n has `keys[n]`, and follows the keys in `friends[offsets[n]:offsets[n + 1]]`."""

    keys: np.ndarray
    offsets: np.ndarray
    friends: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_blocks(cls, blocks: list[Arrays]) -> "Links | None":
        if FRIENDS not in blocks[0]:
            return None
        ids, friends, weights = (
            pa.concat_arrays([block[name] for block in blocks]) for name in ("user_ids", FRIENDS, LINK_WEIGHTS)
        )
        offsets = offsets_of(friends.value_lengths().to_numpy())
        return cls(id_keys(ids), offsets, friends.flatten().to_numpy(), weights.flatten().to_numpy())

    def select(self, users: np.ndarray) -> "Links":
        lengths = np.diff(self.offsets)
        rows = np.repeat(users, lengths)
        return Links(self.keys[users], offsets_of(lengths[users]), self.friends[rows], self.weights[rows])


@dataclass(frozen=True)
class Graph:
    """A row for each of the shard's users, and a column for each user of any shard who has a follower."""

    matrix: scipy.sparse.csr_array
    """The links' weights."""
    followers: np.ndarray
    """Each column's count."""
    followed: np.ndarray
    """A mask of the rows that are also columns."""
    own: slice
    """Those columns."""

    @property
    def friend_counts(self) -> np.ndarray:
        return np.diff(self.matrix.indptr)

    @property
    def sparse(self) -> tuple[np.ndarray, np.ndarray]:
        return self.matrix.indptr.astype(np.int64), self.matrix.indices.astype(np.int32)

    def weighted(self, weights: np.ndarray) -> "Graph":
        parts = weights.astype(np.float32), self.matrix.indices, self.matrix.indptr
        return Graph(scipy.sparse.csr_array(parts, self.matrix.shape), self.followers, self.followed, self.own)

    def _parts(self, vectors: np.ndarray) -> list[slice]:
        count = len(self.followers)
        return slices(vectors.shape[1] * bool(count), max(1, _FLOATS_A_ROUND // max(count, 1)))

    def sum_over_friends(self, vectors: np.ndarray) -> Summing:
        """For each user, the weighted sum of their friends' rows."""
        sums = np.zeros(vectors.shape, np.float32)
        for part in self._parts(vectors):
            own = vectors[self.followed, part]
            everyone = np.zeros((len(self.followers), own.shape[1]), np.float32)
            everyone[self.own] = own
            sums[:, part] = self.matrix @ (yield everyone)
        return sums

    def sum_over_followers(self, vectors: np.ndarray) -> Summing:
        sums = np.zeros(vectors.shape, np.float32)
        for part in self._parts(vectors):
            sums[self.followed, part] = (yield self.matrix.T @ vectors[:, part].astype(np.float32))[self.own]
        return sums

    def friends_rows(
        self, shard: Shard, offsets: np.ndarray, *columns: np.ndarray
    ) -> Generator[np.ndarray, np.ndarray, list[np.ndarray]]:
        """From sparse rows for the shard's users, those of all columns: offsets, and then each of `columns`."""
        lengths = np.diff(offsets)
        rows = [offsets_of((yield from gather(shard, lengths[self.followed])))]
        for column in columns:
            rows.append((yield from gather(shard, column[np.repeat(self.followed, lengths)])))
        return rows


def connect(shard: Shard, links: Links | None, count: int) -> Generator[np.ndarray, np.ndarray, Graph]:
    """For `count` users. A link to a user whom no shard has is left out."""
    if links is None:
        nobody = scipy.sparse.csr_array((count, 0), dtype=np.float32)
        return Graph(nobody, np.zeros(0, np.int32), np.zeros(count, bool), slice(0))
    first = int((yield count * (np.arange(shard.count) == shard.number))[: shard.number].sum())
    keys = yield from gather(shard, links.keys)
    order = np.argsort(keys)
    friends = order[np.minimum(np.searchsorted(keys, links.friends, sorter=order), len(keys) - 1)]
    is_found = keys[friends] == links.friends
    followers = (yield np.bincount(friends[is_found], minlength=len(keys)).astype(np.int32)).copy()
    columns = offsets_of(followers > 0)
    parts = links.weights[is_found], columns[friends[is_found]], offsets_of(is_found)[links.offsets]
    matrix = scipy.sparse.csr_array(parts, (count, columns[-1])).sorted_indices()
    own = slice(columns[first], columns[first + count])
    return Graph(matrix, followers[followers > 0], followers[first : first + count] > 0, own)


def known_users(shard: Shard, links: Links | None, has_history: np.ndarray) -> Summing:
    """Those of whose tastes something is known: they have a history, or a friend has."""
    graph = yield from connect(shard, links, len(has_history))
    return has_history | ((yield from graph.sum_over_friends(has_history[:, None]))[:, 0] > 0)
