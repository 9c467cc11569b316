"""Neighbours in time that grows in step with the catalogue. Some are missed; the scores of those found are exact."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from plotrec.arrays import Arrays
from plotrec.kernels.pairs import heaviest_in_rows
from plotrec.kernels.postings import scan_short_postings, sparse_pair_dots
from plotrec.kernels.topk import CLUSTER, GROUP
from plotrec.search.dot import Barred, Dot
from plotrec.search.metrics import Metric, MixedCosine, SparseCosine
from plotrec.search.stand_ins import STAND_INS, barred_for
from plotrec.search.topk import Ranking, Selector, top_k

_CANDIDATES_A_POSTING = 64
_SHORTLIST_TIMES = 4


def _parts(rows: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return rows.indptr, rows.indices, rows.data


def _centres(rows: np.ndarray, size: int) -> np.ndarray:
    starts = np.arange(0, len(rows), size)
    return np.add.reduceat(rows, starts) / np.diff(starts, append=len(rows)).astype(np.float32)[:, None]


def _dense_part(items: Arrays) -> Arrays:
    """Labelled by their places."""
    numbers, hidden = np.arange(len(items["dense"])), len(items["dense"])
    labels = np.where(items["labels"] == items["items"], numbers, hidden)
    return {"rows": items["dense"], "labels": labels, STAND_INS: numbers, "hidden": hidden, "centres": items["centres"]}


@dataclass(frozen=True)
class Approximate(ABC):
    """Searches `rows` that a metric has arranged. A query's result depends only on the `GROUP` that it comes in."""

    k: int
    candidates: int
    block_size: int

    @abstractmethod
    def index(self, rows: Any) -> Arrays:
        """What `search` needs beside `rows` and `labels`."""

    @abstractmethod
    def search(self, own: np.ndarray, load: Callable[[], Arrays]) -> Ranking:
        """The neighbours of the rows numbered `own`."""


@dataclass(frozen=True)
class NearClusters(Approximate):
    """Each run of rows is a cluster, and each group of queries is compared with the clusters nearest to it."""

    metric: Dot

    def index(self, rows: np.ndarray) -> Arrays:
        return {"centres": self.metric.typical(_centres(rows, CLUSTER))}

    def search(self, own: np.ndarray, load: Callable[[], Arrays]) -> Ranking:
        rows, barred = load()["rows"][own], barred_for(load(), own)
        groups, centres, count = _centres(rows, GROUP), load()["centres"], len(load()["labels"])
        clusters = {"rows": centres, "labels": np.arange(len(centres))}
        nothing, probes = Barred(np.zeros(len(groups) + 1), np.zeros(0)), self.candidates // CLUSTER + 2
        near = top_k(self.metric, groups, nothing, lambda: clusters, probes, self.block_size).labels
        visitors = scipy.sparse.csr_array(
            (np.ones(near.size, bool), near.ravel(), np.arange(len(near) + 1) * near.shape[1])
        ).tocsc()
        visited, at_once = np.flatnonzero(np.diff(visitors.indptr)), 1 + self.block_size // CLUSTER
        best, queries = Selector(barred, self.k, count), self.metric.queries(rows)
        for start in range(0, len(visited), at_once):
            block, part = load(), visited[start : start + at_once]
            members = (part[:, None] * CLUSTER + np.arange(CLUSTER)).ravel()
            members, wanted = members[members < count], visitors[:, part].toarray(order="C")
            candidates, labels = block["rows"][members], block["labels"][members].astype(np.int32)
            self.metric.scan_clusters(queries, candidates, labels, wanted, best.barred, False, best.heaps)
        labels, products = best.ranking()
        return Ranking(labels, self.metric.similarities(rows, products))


@dataclass(frozen=True)
class HeaviestPostings(Approximate):
    """For sparse rows: a term leads only to the items where it weighs most. Any dense columns go by clusters."""

    dense_width: int

    @property
    def _clusters(self) -> NearClusters:
        return NearClusters(self.k, self.candidates, self.block_size, Dot())

    def index(self, rows: Any) -> Arrays:
        postings = rows[:, self.dense_width :].T.tocsr()
        longest = max(self.candidates // _CANDIDATES_A_POSTING, self.k + 1)
        postings.data *= heaviest_in_rows(postings.indptr.astype(np.int64), postings.data, longest)
        postings.eliminate_zeros()
        if not self.dense_width:
            return {"postings": postings}
        dense = rows[:, : self.dense_width].toarray()
        return {"postings": postings, "dense": dense} | self._clusters.index(dense)

    def search(self, own: np.ndarray, load: Callable[[], Arrays]) -> Ranking:
        items, itself = load(), np.arange(len(own) + 1)
        rows, labels = items["rows"], items["labels"]
        by_terms = Selector(Barred(itself, own), _SHORTLIST_TIMES * self.k, len(labels))
        terms, postings = _parts(rows[own][:, self.dense_width :]), _parts(items["postings"])
        scan_short_postings(*terms, *postings, len(labels), *by_terms.barred, by_terms.heaps)
        shortlists = by_terms.ranking().labels
        if self.dense_width:
            dense = _dense_part(items)
            by_traits = self._clusters.search(own, lambda: dense | {"rows": load()["dense"]})
            shortlists = np.hstack([shortlists, by_traits.labels])
        shortlists.sort(axis=1)
        queries, places = np.nonzero(np.diff(shortlists, axis=1, prepend=-1))  # each candidate once
        found, best = shortlists[queries, places], Selector(barred_for(items, own), self.k, len(labels))
        scores = sparse_pair_dots(*_parts(rows), rows.shape[1], own[queries], found)
        best.offer_pairs(queries[scores > 0], labels[found[scores > 0]], np.minimum(scores[scores > 0], 1))
        return best.ranking()


def approximation_of(metric: Metric, k: int, candidates: int, block_size: int) -> Approximate:
    if isinstance(metric, SparseCosine):
        return HeaviestPostings(k, candidates, block_size, metric.width if isinstance(metric, MixedCosine) else 0)
    return NearClusters(k, max(candidates, k), block_size, metric)
