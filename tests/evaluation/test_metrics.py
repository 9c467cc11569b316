from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from surprise import accuracy

from plotrec.evaluation.answers import Answers, Judged
from plotrec.evaluation.metrics import Metric
from plotrec.evaluation.rows import Rows, scramble
from plotrec.evaluation.tallies import GROUPS, SEGMENTS, estimates, no_tallies, tally
from support import on_shards

USERS, ITEMS, K = 40, 30, 4
NAMES = ["rmse", "mae", "fcp", "fcp_surprise", "auc"]
NAMES += [f"{name}@{K}" for name in ("precision", "recall", "f1", "map", "ndcg", "novelty", "coverage")]


class Table(Answers):
    def __init__(self, scores, seen):
        self.scores, self.seen = scores, seen

    def score(self, users, items):
        return self.scores[users, items]

    def as_ratings(self, rows, scores):
        return scores()

    def lists(self, users, k):
        order = np.argsort(-np.where(self.seen, -np.inf, self.scores), axis=1, kind="stable")[:, :k]
        return np.where(np.take_along_axis(self.seen, order, axis=1), -1, order)[users]


def rows_of(mask, ratings):
    users, items = np.nonzero(mask)
    return Rows(users, items, ratings[mask], *np.zeros((4, len(users))))


def measured(scores, ratings, seen, held, among_test_items):
    metrics, test, tallies = dict(enumerate(map(Metric.parse, NAMES))), rows_of(held, ratings), no_tallies(len(NAMES))
    keys, bits = scramble(np.arange(len(scores), dtype=np.uint64), 0), np.arange(ITEMS) / 10
    judged = Judged(
        Table(scores, seen),
        rows_of(seen, ratings),
        test,
        test.values >= 4,
        keys,
        np.arange(ITEMS),
        bits,
        among_test_items,
        9,
    )
    on_shards(1, lambda _: tally(judged, metrics, seen.sum(axis=0), True, tallies))
    return tallies


def plainly(scores, ratings, seen, held, among_test_items):
    values, right, pairs, listed = defaultdict(list), 0, 0, []
    for user in range(USERS):
        own, score, rating = np.flatnonzero(held[user]), scores[user], ratings[user]
        ordered = [(a, b) for a in own for b in own if rating[a] > rating[b]]
        right, pairs = right + sum(score[a] > score[b] for a, b in ordered), pairs + len(ordered)
        if not seen[user].any() or not (relevant := [item for item in own if rating[item] >= 4]):
            continue
        pool = own if among_test_items else np.flatnonzero(~seen[user])
        top = sorted(pool, key=lambda item: -score[item])[:K]
        hits, listed = [place for place, item in enumerate(top, 1) if item in relevant], listed + top
        precision, recall = len(hits) / (len(top) if among_test_items else K), len(hits) / len(relevant)
        values["precision"].append(precision)
        values["recall"].append(recall)
        values["f1"].append(2 * precision * recall / (precision + recall) if hits else 0)
        values["map"].append(sum(n / place for n, place in enumerate(hits, 1)) / min(K, len(relevant)))
        ideal = sum(1 / np.log2(place + 2) for place in range(min(K, len(relevant))))
        values["ndcg"].append(sum(1 / np.log2(place + 1) for place in hits) / ideal)
        if others := [item for item in pool if item not in relevant]:
            values["auc"].append(np.mean([(1 + np.sign(score[a] - score[b])) / 2 for a in relevant for b in others]))
    errors = (scores - ratings)[held]
    asked = [
        (user, item, ratings[user, item], scores[user, item], {}) for user, item in zip(*np.nonzero(held), strict=True)
    ]
    return {name: np.mean(own) for name, own in values.items()} | {
        "rmse": np.mean(errors**2) ** 0.5, "mae": np.abs(errors).mean(), "fcp": right / pairs,
        "fcp_surprise": accuracy.fcp(asked, verbose=False), "novelty": np.mean(listed) / 10,
        "coverage": len(set(listed)) / ITEMS,
    }  # fmt: skip


def world(rng, users=USERS):
    ratings, chance = rng.integers(1, 6, (users, ITEMS)).astype(float), rng.random((users, ITEMS))
    seen = chance < rng.choice([0, 0.2, 0.9], (users, 1))
    return (
        np.round(ratings / 2 + rng.normal(1, 1, ratings.shape)),
        ratings,
        seen,
        ~seen & (chance > rng.uniform(0.5, 1, (users, 1))),
    )


@pytest.mark.parametrize("among_test_items", [False, True])
@settings(max_examples=20)
@given(seed=st.integers(0, 10**6))
def test_every_metric_equals_its_definition(seed, among_test_items):
    inputs = (*world(np.random.default_rng(seed)), among_test_items)
    tallies, expected = measured(*inputs), plainly(*inputs)
    found = {m.name: m.value(tallies[0, at].sum(axis=1)) for at, m in enumerate(map(Metric.parse, NAMES))}
    assert found == pytest.approx(expected)


def test_segments_go_by_training_ratings():
    scores, ratings, seen, held = world(np.random.default_rng(0))
    tallies, errors = measured(scores, ratings, seen, held, False)[:, 1], np.abs(scores - ratings)
    maes = pd.Series([Metric("mae").value(sums.sum(axis=1)) for sums in tallies], SEGMENTS)
    assert maes["users with no ratings"] == pytest.approx(errors[held & ~seen.any(axis=1)[:, None]].mean())
    assert maes["items with 10 to 99 ratings"] == pytest.approx(errors[held & (seen.sum(axis=0) >= 10)].mean())
    assert np.isnan(maes["items with 100 or more ratings"])


def test_intervals_hold_the_truth_19_times_in_20_and_pairing_sees_a_small_difference():
    rng, covered, behind = np.random.default_rng(0), [], []
    for _ in range(400):
        users = rng.normal(1, 0.1, GROUPS)
        means = users + np.array([[0], [0.01]]) + rng.normal(0, 0.005, (2, GROUPS))
        tallies = np.array([[own, np.ones(GROUPS), 0 * own, 0 * own, np.ones(GROUPS)] for own in means])
        best, other = estimates(Metric("mae"), tallies).values()
        covered.append(best.low < 1 < best.high)
        behind.append((best.behind_best, other.behind_best, other.low < best.high))
    assert 0.92 < np.mean(covered) < 0.98
    assert set(behind) == {(False, True, True)}
