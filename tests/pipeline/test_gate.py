"""The gate's rules, on the demo's manifest and damaged copies of it."""

import copy
import re
from dataclasses import replace

import pytest

from plotrec.pipeline.gate import GateOptions, broken_tables
from plotrec.spark.driver import driver_frame
from plotrec.store.history import History
from plotrec.store.manifest import Manifest
from plotrec.store.samples import Inspection


@pytest.fixture
def live(demo):
    return Manifest.parse(next(demo.glob("_plotrec/releases/*/manifest.json")).read_bytes())


def objections(release, live, now=0, **options):
    return "; ".join(GateOptions(**options).objections(release, live, History([]), now))


def scaled(release, prefix, factor):
    return replace(release, metrics={k: v * factor if k.startswith(prefix) else v for k, v in release.metrics.items()})


def with_tops(release, stage, change):
    lists = (release := copy.deepcopy(release)).stages[stage].facts["lists"]
    lists["tops"] = {key: change(top) for key, top in lists["tops"].items()}
    return release


def test_a_sound_release_passes_and_beats_popularity(live):
    assert objections(live, live) == objections(live, None) == ""
    assert live.metrics["model.ndcg@10"] > live.metrics["popularity.ndcg@10"]
    assert live.metrics["model.rmse"] < live.metrics["popularity.rmse"]


@pytest.mark.parametrize(
    ("prefix", "factor", "message"),
    [
        ("ratings", 0.5, "ratings fell from 11,765"),
        ("known_users", 0.7, "known_users fell"),
        ("model.ndcg", 0.5, "ndcg@10 is .* the live release's"),
        ("model.rmse", 1.2, "rmse is .* the live release's"),
    ],
)
def test_falling_figures_are_named(live, prefix, factor, message):
    assert re.search(message, objections(scaled(live, prefix, factor), live))
    assert objections(scaled(live, prefix, 0.98 if factor < 1 else 1.02), live) == ""
    assert objections(scaled(live, prefix, factor), live, enabled=False) == ""


def test_a_first_release_is_measured_against_popularity(live):
    assert "popularity's" in objections(scaled(live, "model.ndcg", 0.05), None)


def test_age_only_counts_once_it_is_set(live):
    late = live.metrics["newest.ratings"] + 3 * 86_400
    assert objections(live, None, late) == objections(live, None, late, max_age_days=4) == ""
    assert objections(live, None, late, max_age_days=2) == "the newest row of ratings is 3.0 days old"


def test_lists_that_collapse_or_change_wholesale(live):
    assert "recommend collapsed" in objections(with_tops(live, "recommend", lambda top: list("0123456789")), live)
    other = with_tops(live, "neighbours.word2vec", lambda top: [f"x{item}" for item in top])
    assert objections(other, live) == "100% of the top entries of neighbours.word2vec changed"
    other.settings["text"]["language"] = "french"
    assert objections(other, live) == ""


def test_a_table_that_empties_by_itself_is_noticed(live):
    without = replace(live, stages={name: own for name, own in live.stages.items() if name != "predict"})
    assert objections(without, live) == "predict fell from 400 lists to 0"


@pytest.mark.parametrize(
    ("entries", "broken"),
    [
        ([("b", 0.5), ("c", 0.5)], 0),
        ([("b", float("nan")), ("c", 0.5)], 1),
        ([("b", 0.5), ("b", 0.4)], 1),
        ([("b", 0.4), ("c", 0.5)], 1),
        ([("a", 1.0)], 1),
    ],
)
def test_broken_lists_are_found_as_they_are_written(workspace, live, entries, broken):
    schema = "item_id string, entries array<struct<rank: int, neighbour_id: string, score: float>>"
    inspection = Inspection(
        driver_frame(
            workspace.spark, [("a", [{"rank": 1, "neighbour_id": i, "score": s} for i, s in entries])], schema
        ),
        1,
    )
    inspection.rows.collect()
    live.stages["neighbours.lda"].facts["lists"] = inspection.lists
    assert len(list(broken_tables(live))) == broken
