"""A recommender's answers beside one shard's test rows. Each is asked for only if a metric needs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plotrec.arrays import offsets_of
from plotrec.evaluation.rows import Rows, places_within
from plotrec.kernels.concordance import count_pairs

_AUC_SAMPLE = 200


class Answers(ABC):
    """Users are numbered within the shard, and items by their catalogue position."""

    @abstractmethod
    def lists(self, users: np.ndarray, k: int) -> np.ndarray:
        """A row of up to k items for each of these ascending users, with -1 in a place that holds no known item."""

    def as_ratings(self, rows: Rows, scores: Callable[[], np.ndarray]) -> np.ndarray:
        raise NotImplementedError

    def score(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def _pairs(users: np.ndarray, grades: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each row, of its user's rows with a lower grade: how many there are, score lower, and score the same."""
    offsets, order = offsets_of(np.bincount(users)), np.lexsort([scores, users])
    is_new = np.ones(len(users), bool)
    is_new[1:] = scores[order][1:] != scores[order][:-1]
    steps, levels = np.cumsum(is_new), np.empty(len(users), np.int64)
    levels[order] = 1 + steps - steps[offsets[users]]
    return count_pairs(offsets, np.lexsort([grades, users]), grades.astype(np.float64), levels)


@dataclass(frozen=True)
class Judged:
    answers: Answers
    train: Rows
    test: Rows
    is_relevant: np.ndarray
    """For each test row."""
    user_keys: np.ndarray
    candidates: np.ndarray
    """In random order."""
    item_bits: np.ndarray
    """Each catalogue item's self-information."""
    among_test_items: bool
    longest_list: int

    @property
    def user_count(self) -> int:
        return len(self.user_keys)

    def by_user(self, values: np.ndarray | int, rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.test.users, values * rows, self.user_count)

    def _joined(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return users.astype(np.int64) * len(self.item_bits) + items

    @cached_property
    def is_rating(self) -> np.ndarray:
        return ~np.isnan(self.test.values)

    @cached_property
    def predictions(self) -> np.ndarray:
        return self.answers.as_ratings(self.test, lambda: self._scores)

    @cached_property
    def _scores(self) -> np.ndarray:
        return self.answers.score(self.test.users, self.test.items)

    @cached_property
    def _judged_users(self) -> np.ndarray:
        return np.unique(self.test.users[self.is_relevant])

    @cached_property
    def _entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The user, item and place of every entry in the lists."""
        if self.among_test_items:
            return self.test.users, self.test.items, 1 + places_within(self.test.users, -self._scores)
        lists = self.answers.lists(self._judged_users, self.longest_list)
        rows, columns = np.nonzero(lists >= 0)
        return self._judged_users[rows], lists[rows, columns], columns + 1

    @cached_property
    def places(self) -> np.ndarray:
        """Where each test row's item first stands in its user's list, or 0."""
        users, items, places = self._entries
        listed, first = np.unique(self._joined(users, items), return_index=True)
        _, in_test, in_lists = np.intersect1d(self._joined(self.test.users, self.test.items), listed, True, True)
        found = np.zeros(len(self.test), np.int64)
        found[in_test] = places[first[in_lists]]
        return found

    def listed(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        users, items, places = self._entries
        return users[places <= k], items[places <= k]

    def list_lengths(self, k: int) -> np.ndarray:
        """A list from the catalogue that falls short of k is not excused for it."""
        rated = np.bincount(self.test.users, minlength=self.user_count)
        return np.clip(rated, 1, k) if self.among_test_items else np.full(self.user_count, k)

    def is_hit(self, k: int) -> np.ndarray:
        return self.is_relevant & (self.places > 0) & (self.places <= k)

    def hits_so_far(self, hits: np.ndarray) -> np.ndarray:
        counts = np.zeros(len(hits))
        counts[hits] = 1 + places_within(self.test.users[hits], self.places[hits])
        return counts

    @cached_property
    def rating_pairs(self) -> np.ndarray:
        rated, counts = self.is_rating, np.zeros((3, len(self.test)), np.int64)
        counts[:, rated] = _pairs(self.test.users[rated], self.test.values[rated], self.predictions[rated])
        return counts

    @cached_property
    def relevance_pairs(self) -> np.ndarray:
        """Relevant test rows against the other test rows, or against a sample of the other unseen candidates."""
        if self.among_test_items:
            return _pairs(self.test.users, self.is_relevant, self._scores)
        count, relevant = len(self.candidates), self.test.where(self.is_relevant)
        starts = (self.user_keys[self._judged_users] % np.uint64(count)).astype(np.int64)
        drawn = self.candidates[(starts[:, None] + np.arange(min(_AUC_SAMPLE, count))) % count]
        users, items = np.repeat(self._judged_users, drawn.shape[1]), drawn.ravel()
        taken = np.concatenate([self._joined(rows.users, rows.items) for rows in (self.train, relevant)])
        free = ~np.isin(self._joined(users, items), taken)
        users, items = np.concatenate([relevant.users, users[free]]), np.concatenate([relevant.items, items[free]])

        order, counts = np.argsort(users, kind="stable"), np.zeros((3, len(self.test)), np.int64)
        is_relevant = order < len(relevant)
        pairs = _pairs(users[order], is_relevant, self.answers.score(users[order], items[order]))
        counts[:, self.is_relevant] = pairs[:, is_relevant]
        return counts
