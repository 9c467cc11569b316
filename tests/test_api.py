import pandas as pd
import pytest

from plotrec import api
from plotrec.errors import InputError
from support import DEMO, content

QUICK = {"top_k": 3, "vectors.spaces": ["tfidf"]}


@pytest.fixture
def frames(spark):
    return {name: spark.read.csv(str(path), header=True, escape='"', inferSchema=True) for name, path in DEMO.items()}


def test_dataframes_give_the_tables_that_files_do_and_leave_the_session_alone(spark, demo, frames):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        tables = api.compute(spark, **frames)
        assert spark.conf.get("spark.sql.session.timeZone") == "Asia/Tokyo"
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert not [view for view in spark.catalog.listTables() if view.name.startswith("items_")]
    for own in (tables, api.read(spark, demo)):
        lists = own.recommendations.drop("run_id").toPandas().sort_values(["user_id", "item_id"], ignore_index=True)
        pd.testing.assert_frame_equal(lists, content(demo, "recommendations"))
        assert own.neighbour_reasons.count() == len(content(demo, "neighbour_reasons"))


def test_an_evaluation_is_a_dataframe(spark, frames):
    results = api.evaluate(spark, ratings=frames["ratings"], settings={"evaluate.models": ["svd"]}).toPandas()
    errors = results.query("metric == 'rmse' and segment == 'all'").set_index("model").value
    assert errors["svd"] < errors["random"]
    with pytest.raises(InputError, match="there is no input 'films'"):
        api.compute(spark, films=frames["items"])


def test_tables_go_to_a_catalog_schema_but_never_over_anothers(spark, frames, tmp_path):
    for schema in ("mine", "theirs"):
        spark.sql(f"CREATE SCHEMA {schema} LOCATION '{tmp_path / schema}'")
    for count in (200, 190):
        summary = api.publish(spark, "schema:mine", items=frames["items"].limit(count), settings=QUICK)
        assert spark.table("mine.items").groupBy("run_id").count().collect() == [(summary.run_id, count)]
    assert spark.table("mine.runs").count() == 2
    assert spark.table("mine.neighbour_reasons").count() == len(content(tmp_path / "mine/plotrec", "neighbour_reasons"))

    spark.range(3).write.saveAsTable("theirs.items")
    for schema, cause in (("theirs", "already has 'items'"), ("no`such", "no such schema")):
        with pytest.raises(InputError, match=cause):
            api.publish(spark, f"schema:{schema}", items=frames["items"], settings=QUICK)
    assert spark.table("theirs.items").count() == 3
