"""Each metric as sums over users, so that shards and splits add up, and any users can be left out for an interval."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from plotrec.evaluation.answers import Judged

SUMS = 5
"""A numerator and a denominator, a second such pair that only Surprise's FCP has, and how much was measured."""
Sums = tuple[np.ndarray, ...]


def _errors(power: int) -> Callable[[Judged, np.ndarray, int], Sums]:
    def sums(judged: Judged, rows: np.ndarray, _: int) -> Sums:
        errors = np.nan_to_num(np.abs(judged.predictions - judged.test.values)) ** power
        return judged.by_user(errors, rows), judged.by_user(1, rows)

    return sums


def _fcp(judged: Judged, rows: np.ndarray, _: int) -> Sums:
    pairs, right, _tied = judged.rating_pairs
    return judged.by_user(right, rows), judged.by_user(pairs, rows)


def _surprise_fcp(judged: Judged, rows: np.ndarray, _: int) -> Sums:
    right, pairs = _fcp(judged, rows, 0)
    return right, right > 0, pairs - right, pairs > right


def _auc(judged: Judged, rows: np.ndarray, _: int) -> Sums:
    pairs, right, tied = (judged.by_user(counts, rows) for counts in judged.relevance_pairs)
    return (right + tied / 2) / np.maximum(pairs, 1), pairs > 0


def _of_hits(
    formula: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray],
) -> Callable[[Judged, np.ndarray, int], Sums]:
    """`formula(hits, relevant, listed)` gives each user's value."""

    def sums(judged: Judged, rows: np.ndarray, k: int) -> Sums:
        relevant = judged.by_user(judged.is_relevant, rows)
        hits = judged.by_user(judged.is_hit(k), rows)
        return formula(hits, np.maximum(relevant, 1), judged.list_lengths(k)), relevant > 0

    return sums


def _average_precision(judged: Judged, rows: np.ndarray, k: int) -> Sums:
    relevant, hits = judged.by_user(judged.is_relevant, rows), judged.is_hit(k) & rows
    precisions = judged.hits_so_far(hits) / np.maximum(judged.places, 1)
    return judged.by_user(precisions, hits) / np.clip(relevant, 1, k), relevant > 0


def _ndcg(judged: Judged, rows: np.ndarray, k: int) -> Sums:
    relevant, discounts = judged.by_user(judged.is_relevant, rows).astype(int), 1 / np.log2(np.arange(k) + 2)
    gain = judged.by_user(discounts[np.clip(judged.places, 1, k) - 1], judged.is_hit(k) & rows)
    return gain / np.cumsum(discounts)[np.clip(relevant, 1, k) - 1], relevant > 0


def _novelty(judged: Judged, rows: np.ndarray, k: int) -> Sums:
    counted = judged.by_user(judged.is_relevant, rows) > 0
    users, items = judged.listed(k)
    bits = np.bincount(users, judged.item_bits[items], len(counted))
    return bits * counted, np.bincount(users, minlength=len(counted)) * counted


_RATING = {"rmse": _errors(2), "mae": _errors(1), "fcp": _fcp, "fcp_surprise": _surprise_fcp}
_AT_K = {
    "precision": _of_hits(lambda hits, relevant, listed: hits / listed),
    "recall": _of_hits(lambda hits, relevant, listed: hits / relevant),
    "f1": _of_hits(lambda hits, relevant, listed: 2 * hits / (relevant + listed)),
    "map": _average_precision,
    "ndcg": _ndcg,
    "novelty": _novelty,
}
_FORMULAS = _RATING | _AT_K | {"auc": _auc}
COVERAGE = "coverage"
"""Not a sum over users: all shards count it together."""


@dataclass(frozen=True)
class Metric:
    name: str
    k: int = 0

    @classmethod
    def parse(cls, text: str) -> "Metric":
        plain, at_k = [*_RATING, "auc"], [*_AT_K, COVERAGE]
        if text in plain:
            return cls(text)
        if (match := re.fullmatch(r"(\w+)@([1-9]\d{0,3})", text)) and match[1] in at_k:
            return cls(match[1], int(match[2]))
        raise ValueError(f"there is no metric {text!r}; choose from {', '.join(plain + [f'{n}@K' for n in at_k])}")

    def __str__(self) -> str:
        return f"{self.name}@{self.k}" if self.k else self.name

    @property
    def is_of_ratings(self) -> bool:
        return self.name in _RATING

    @property
    def lower_is_better(self) -> bool:
        return self.name in ("rmse", "mae")

    def sums(self, judged: Judged, rows: np.ndarray) -> np.ndarray:
        """SUMS x users, over the test rows in the mask."""
        rows = rows & judged.is_rating if self.is_of_ratings else rows
        parts, sums = _FORMULAS[self.name](judged, rows, self.k), np.zeros((SUMS, judged.user_count))
        sums[: len(parts)] = parts
        sums[-1] = judged.by_user(1, rows) if self.is_of_ratings else parts[1] > 0
        return sums

    def value(self, sums: np.ndarray) -> np.ndarray:
        """From totals of `sums`, along the first axis. NaN if nothing was measured."""
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = sums[0] / sums[1]
            if self.name == "fcp_surprise":
                right, wrong = np.nan_to_num(ratio), np.nan_to_num(sums[2] / sums[3])
                return right / (right + wrong)
        return np.sqrt(ratio) if self.name == "rmse" else ratio
