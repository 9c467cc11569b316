"""Nights that follow the demo's run."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from plotrec.errors import GateError, InputError
from plotrec.pipeline import learning
from plotrec.query.release import LiveRelease
from plotrec.store.tables import RESULT_TABLES
from support import DEMO, assert_exact_lists, content, exact_similarities, plotrec, promote, publish, read, roll_back

FILMS, RATINGS = (pd.read_csv(DEMO[name], dtype={"user_id": str, "item_id": str}) for name in ("items", "ratings"))
TEXT_STAGES = {"tokens", "vectors.word2vec", "vectors.lda", "vectors.tfidf", "neighbours.word2vec", "neighbours.lda"}


@pytest.fixture
def out(demo, tmp_path):
    return shutil.copytree(demo, tmp_path / "out")


@pytest.fixture
def night(spark, out):
    def run(*assignments, items=FILMS, ratings=RATINGS):
        paths = {"items": out.parent / "films.csv", "ratings": out.parent / "ratings.csv"}
        for rows, path in zip((items, ratings), paths.values(), strict=True):
            rows.to_csv(path, index=False)
        return publish(spark, out, *assignments, **paths)

    return run


def reused(summary):
    return {name for name, stage in summary.stages.items() if stage.reused}


def test_unchanged_input_publishes_nothing_and_a_failed_night_resumes(night, out, monkeypatch):
    summary = night(ratings=RATINGS[::-1])
    assert (summary.status, summary.stages.keys() - reused(summary)) == ("unchanged", {"ingest", "attributes"})

    spoilt = RATINGS.assign(rating=RATINGS.rating.astype(str).mask(RATINGS.index == 5, "great"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(learning, "predict", lambda *_: 1 / 0)
        night(ratings=spoilt)
    assert len(read(out, "releases")) == 1
    summary = night(ratings=spoilt)
    assert reused(summary) == {*TEXT_STAGES, "spellings", "train", "recommend"}
    assert list(read(out, "runs").sort_values("started_at").status) == ["published", "unchanged", "failed", "published"]
    (row,) = read(out, "rejected").query("run_id == @summary.run_id").itertuples()
    assert (row.input, row.reason, json.loads(row.record)["rating"]) == (
        "ratings",
        "a rating is not a number: great",
        "great",
    )
    assert row.file.endswith("ratings.csv")


def test_changed_plots_are_folded_in_and_a_rollback_leaves_out_what_has_gone(spark, night, out, demo):
    films = pd.concat([FILMS[FILMS.item_id != "3"], FILMS[:1].assign(item_id="0 twin", title="Twin")])
    films.loc[films.item_id == "9", "plot"] = FILMS["plot"][50]
    ratings = RATINGS[(RATINGS.item_id != "3") & (RATINGS.user_id != "7")]
    summary = night(items=films, ratings=ratings)
    assert (summary.rebuild, summary.stages["tokens"].rows, summary.counts["changed_vectors.lda"]) == (None, 2, 2)
    assert summary.counts["changed_vectors.hybrid"] == 2
    old, new = LiveRelease(demo), LiveRelease(out)
    np.testing.assert_array_equal(old.model("word2vec")["word_vectors"], new.model("word2vec")["word_vectors"])
    np.testing.assert_array_equal(old.model("blend")["rating_weights"], new.model("blend")["rating_weights"])
    for space, metric in (("word2vec", "cosine"), ("lda", "kl")):
        vectors, lists = (content(out, name).query(f"space == {space!r}") for name in ("item_vectors", "neighbours"))
        assert list(vectors.item_id) == sorted(films.item_id)
        np.testing.assert_array_equal(vectors.vector.iloc[0], vectors.vector.iloc[1])
        labels = pd.Index(vectors.item_id).get_indexer(lists.neighbour_id).reshape(-1, 50)
        assert_exact_lists(
            exact_similarities(np.stack(vectors.vector), metric), labels, lists.score.values.reshape(-1, 50)
        )

    assert roll_back(spark, out).counts == {"removed_users": 1, "removed_items": 1}
    assert LiveRelease(out).models == old.models
    assert new.read("items", "DISTINCT run_id")["run_id"].to_pylist() == [summary.run_id]
    for table in RESULT_TABLES:
        rows = content(demo, table)
        rows = rows[
            ~rows.filter(["item_id", "neighbour_id"]).eq("3").any(axis=1)
            & ~rows.filter(["user_id"]).eq("7").any(axis=1)
        ]
        if "rank" in rows:
            owner = [rows[name] for name in rows.columns[: list(rows).index("rank")]] or np.zeros(len(rows))
            rows = rows.assign(rank=rows.groupby(owner)["rank"].rank().astype("int32"))
        pd.testing.assert_frame_equal(content(out, table), rows.reset_index(drop=True))
    with pytest.raises(GateError, match=f"input of run {summary.run_id}, which was rolled back"):
        night(items=films, ratings=ratings)
    with pytest.raises(InputError, match="no earlier release"):
        roll_back(spark, out)
    assert [line.split("  ")[1] for line in plotrec("releases", "--out", out).stdout.splitlines()[1:]] == [
        "rolled back",
        "live",
    ]


def test_bad_nights_leave_the_tables_alone_until_a_person_accepts_one(spark, night, out):
    live = LiveRelease(out).run_id
    with pytest.raises(GateError, match="ratings fell from 11,765 to 5,883"):
        night(ratings=RATINGS[::2])
    with pytest.raises(GateError, match="held-out ndcg@10") as refusal:
        night(ratings=RATINGS.assign(item_id=np.random.default_rng(0).permutation(RATINGS.item_id)))
    assert refusal.value.exit_status == 3
    assert {read(out, table).run_id[0] for table in RESULT_TABLES} == {live}
    assert list(read(out, "runs").sort_values("started_at").status) == ["published", "stopped", "stopped"]

    stopped = read(out, "runs").run_id.max()
    shown = plotrec("diff", stopped, "--out", out).stdout
    assert all(part in shown for part in (f"Live: {live}", "The gate objected: held-out", "model.rmse", "user "))
    with pytest.raises(GateError, match="add --accept"):
        promote(spark, out, stopped)
    promote(spark, out, stopped, "gate.accept=true")
    assert LiveRelease(out).run_id == read(out, "popular").run_id[0] == stopped


def test_dates_rebuilds_and_retention(spark, tmp_path):
    out, work, last = tmp_path / "out", tmp_path / "work", pd.Timestamp(RATINGS.timestamp.max(), unit="s")
    quick = "model=implicit_als", "ratings.kind=implicit", 'vectors.spaces=["tfidf"]', "keep.releases=2", "top_k=5"
    quick += "gate.enabled=false", f"cluster.work={work}"

    def night(days_ago, *assignments, films=FILMS):
        films.to_csv(tmp_path / "films.csv", index=False)
        day = f"date={(last - pd.Timedelta(days=days_ago)).date()}"
        return publish(spark, out, day, *quick, *assignments, items=tmp_path / "films.csv", ratings=DEMO["ratings"])

    first = night(40)
    assert first.counts["ratings"] == (RATINGS.timestamp < (last.normalize() - pd.Timedelta(days=39)).timestamp()).sum()
    foreign = [out / "items/mine.parquet", out / "_plotrec/releases/mine/notes", work / "mine"]
    for file in foreign:
        file.parent.mkdir(exist_ok=True)
        file.touch()
    in_latin = FILMS[:10].assign(item_id="new" + FILMS.item_id[:10], plot="lorem ipsum dolor sit amet " * 8)
    second = night(39, films=pd.concat([FILMS, in_latin]))
    assert "vocabulary has drifted" in second.rebuild
    assert "lorem" in LiveRelease(out).model("vocabulary")["terms"].to_pylist()
    third = night(0)
    assert third.rebuild == "the last one was 39 days ago"
    backfill = night(20)
    assert (backfill.status, LiveRelease(out).run_id) == ("held", third.run_id)

    kept = {path.parent.name for path in out.glob("_plotrec/releases/*/manifest.json")}
    assert kept == {second.run_id, third.run_id, backfill.run_id}
    assert len(list(out.glob("items/part-*.parquet"))) == 2
    assert read(out, "items", version=1).run_id[0] == second.run_id
    assert not list(out.glob(f"_plotrec/stages/{first.run_id}*train"))
    assert all(file.exists() for file in foreign)
    assert list(work.iterdir()) == [work / "mine"]
    roll_back(spark, out)
    assert len(read(out, "items")) == len(FILMS)
