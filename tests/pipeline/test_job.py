import json

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable

from plotrec import arrays
from plotrec.errors import InputError
from plotrec.store.tables import LOG_TABLES, RESULT_TABLES
from support import DEMO, assert_exact_lists, content, exact_similarities, publish, read

RATINGS = pd.read_csv(DEMO["ratings"], dtype={"user_id": str, "item_id": str})
UNRATED = sorted({str(number) for number in range(1, 201)} - set(RATINGS.item_id))


def test_tables_have_the_documented_columns_on_the_basic_protocol(spark, demo):
    for name, schema in (RESULT_TABLES | {name: LOG_TABLES[name] for name in ("releases", "runs")}).items():
        expected = spark.createDataFrame([], schema + (", run_id string" if name in RESULT_TABLES else ""))
        assert spark.read.format("delta").load(str(demo / name)).dtypes == expected.dtypes
        protocol = DeltaTable(demo / name).protocol()
        assert (protocol.min_reader_version, protocol.min_writer_version) == (1, 2)


def test_the_summary_names_every_stage(demo):
    summary = json.loads((demo.parent / "summary.json").read_text())
    spaces = [f"{step}.{space}" for step in ("vectors", "neighbours") for space in ("word2vec", "lda", "als", "hybrid")]
    spaces += ["vectors.tfidf", "attributes", "items", "gate", "spellings", "sample"]
    spaces += ["reasons.neighbours", "reasons.recommendations"]
    assert set(summary["stages"]) == {"ingest", "tokens", *spaces, "train", "recommend", "predict", "publish"}
    assert summary["stages"]["recommend"]["rows"] == len(read(demo, "recommendations"))
    assert read(demo, "runs")[["run_id", "status"]].values.tolist() == [[summary["run_id"], "published"]]
    assert not list((demo / "_plotrec/work").iterdir())


@pytest.mark.parametrize(
    ("space", "metric", "count"), [("word2vec", "cosine", 200), ("lda", "kl", 200), ("als", "cosine", 190)]
)
def test_neighbours_follow_from_the_published_vectors(demo, space, metric, count):
    vectors = content(demo, "item_vectors").query("space == @space")
    lists = content(demo, "neighbours").query("space == @space and metric == @metric")
    labels = pd.Index(vectors.item_id).get_indexer(lists.neighbour_id).reshape(count, 50)
    assert_exact_lists(
        exact_similarities(np.stack(vectors.vector), metric), labels, lists.score.values.reshape(count, 50)
    )


def test_recommendations_are_unseen_and_say_what_they_rest_on(demo):
    lists = content(demo, "recommendations")
    assert lists.merge(RATINGS, on=["user_id", "item_id"]).empty
    assert (lists.groupby("user_id")["rank"].agg(sorted) == pd.Series([list(range(1, 51))] * 400).values).all()
    assert (lists.source == np.where(lists.item_id.isin(UNRATED), "content", "model")).all()
    assert (lists.source == "content").any()


def test_recommendations_are_the_best_unseen_items_of_the_stored_model(spark, tmp_path):
    publish(spark, tmp_path, "model=implicit_als", ratings=DEMO["ratings"])
    lists = content(tmp_path, "recommendations")
    model = tmp_path / dict(read(tmp_path, "releases").models[0])["implicit_als"]
    stored, users = arrays.load(model / "arrays.arrow"), pd.read_parquet(model / "users").set_index("user_id")
    assert stored["format_version"] == 2
    scores = pd.Series(stored["item_vectors"] @ users.vector["1"], stored["item_ids"].take(stored["rated"]).to_pylist())
    best = scores.drop(RATINGS.item_id[RATINGS.user_id == "1"]).nlargest(10)
    assert list(lists.query("user_id == '1' and source == 'model'").nsmallest(10, "rank").item_id) == list(best.index)


def test_pairs_change_nothing_but_the_rows_of_predictions(spark, demo, tmp_path):
    default = content(demo, "predictions")
    assert default[["user_id", "item_id"]].equals(content(demo, "recommendations")[["user_id", "item_id"]])
    odd = [
        ("1", UNRATED[0], "content"),
        ("1", "new", "user_mean"),
        ("new", "1", "popularity"),
        ("new", "new", "popularity"),
    ]
    odd = pd.DataFrame(odd, columns=["user_id", "item_id", "source"])
    pairs = pd.concat([default[::7], odd, odd])[["user_id", "item_id"]]
    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    publish(spark, tmp_path / "out", **DEMO, pairs=tmp_path / "pairs.csv")

    for table in RESULT_TABLES.keys() - {"predictions"}:
        pd.testing.assert_frame_equal(content(tmp_path / "out", table), content(demo, table), check_exact=True)
    asked = content(tmp_path / "out", "predictions")
    assert len(asked) == len(pairs.drop_duplicates()) == len(asked.merge(pairs.drop_duplicates()))
    assert len(asked.merge(default[::7])) == len(default[::7])
    assert len(asked.merge(odd)) == len(odd)
    assert asked.prediction.between(1, 5).all()
    assert asked.prediction.iloc[-1] == pytest.approx(RATINGS.rating.mean())


def test_candidates_limit_lists_and_a_table_no_longer_produced_is_emptied(spark, tmp_path):
    out, allowed = tmp_path / "out", [*UNRATED[:3], "1"]
    (tmp_path / "candidates.csv").write_text("\n".join(["item_id", *allowed, "unheard of"]))
    summary = publish(spark, out, 'vectors.spaces=["lda"]', **DEMO, candidates=tmp_path / "candidates.csv")
    assert summary.counts["unknown_candidates"] == 1
    lists = read(out, "recommendations")
    assert set(lists.item_id) == set(read(out, "popular").item_id) == set(allowed)
    assert len(lists) == 4 * 400 - (RATINGS.item_id == "1").sum()

    (tmp_path / "items.csv").write_text("item_id,title,plot\na,A,robots at war\nb,B,war of a robot\nc,C,\nd,D,of the\n")
    summary = publish(spark, out, "gate.accept=true", items=tmp_path / "items.csv")
    assert summary.counts["items_without_text"] == 2
    assert set(read(out, "neighbours").item_id) == set(read(out, "neighbours").neighbour_id) == {"a", "b"}
    assert all(read(out, table).empty for table in ("recommendations", "predictions", "popular"))
    first = read(out, "releases").sort_values("published_at").iloc[0]
    assert read(out, "recommendations", dict(first.table_versions)["recommendations"]).equals(lists)


@pytest.mark.parametrize("values", [None, [3, 3, 3], [0, 0, 0]], ids=["no values", "all equal", "all zero"])
def test_three_ratings_alone_are_enough(spark, tmp_path, values):
    ratings = pd.DataFrame({"user_id": list("uuv"), "item_id": list("aba")} | ({"rating": values} if values else {}))
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    publish(spark, tmp_path / "out", "cluster.shards=4", ratings=tmp_path / "ratings.csv")
    lists = read(tmp_path / "out", "recommendations")
    assert lists[["user_id", "item_id"]].values.tolist() == [["v", "b"]]
    assert np.isfinite(lists.score).all()
    assert list(read(tmp_path / "out", "predictions").prediction) == (values[:1] if values else [])
    assert list(content(tmp_path / "out", "items").rating_count) == [2, 1]


@pytest.mark.parametrize("text", ["item_id,title\n", "item_id,title,plot\n1,A,a,b\n", "item_id,title,plot\n1,A,\n"])
def test_a_refused_first_run_leaves_nothing(spark, tmp_path, text):
    (tmp_path / "items.csv").write_text(text)
    with pytest.raises(InputError):
        publish(spark, tmp_path / "out", items=tmp_path / "items.csv", summary=tmp_path / "summary.json")
    assert [path.name for path in tmp_path.iterdir()] == ["items.csv"]
