import json

import numpy as np
import pandas as pd
import pytest

from plotrec.errors import InputError
from support import DEMO, ROOT, content, evaluate, publish, read

RATINGS = pd.read_csv(DEMO["ratings"], dtype={"user_id": str, "item_id": str})


def given_split(folder, train, test):
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    return {"ratings": folder / "train.csv", "test": folder / "test.csv"}


def test_the_default_compares_the_nightly_models_with_controls_by_time_and_keeps_a_table(spark, tmp_path):
    results, evaluation = evaluate(spark, tmp_path, ratings=DEMO["ratings"])
    assert evaluation.split.kind == "time"
    assert list(results) == ["blend", "popularity", "random"]
    assert results["blend"]["rmse"].measured == round(0.2 * len(RATINGS))
    assert results["blend"]["ndcg@10"].low > results["random"]["ndcg@10"].high
    table = read(tmp_path, "evaluations").query("segment == 'all' and model == 'blend'").set_index("metric")
    assert tuple(table.loc["rmse", ["value", "low", "high", "behind_best", "count"]]) == results["blend"]["rmse"]
    assert table.among["ndcg@10"] == "catalogue"
    assert json.loads(table.settings["rmse"])["taste"]["rank"] == 64
    assert sorted(path.name for path in tmp_path.iterdir()) == ["_plotrec", "evaluations"]

    (tmp_path / "items").mkdir()  # the user's own, which having evaluated here must not give a run the right to
    with pytest.raises(InputError, match="already has 'items'"):
        publish(spark, tmp_path, ratings=DEMO["ratings"])


@pytest.mark.parametrize("protocol", ["mixed", "time"])
def test_scores_are_the_yardsticks_for_what_the_nightly_job_publishes(spark, yardstick, tmp_path, protocol):
    ratings = RATINGS.assign(timestamp=RATINGS.timestamp + 10**9 * (RATINGS.user_id == "7"))  # a user with no past
    train, test = yardstick.split(protocol, ratings)
    inputs, spaces = given_split(tmp_path, train, test) | {"items": DEMO["items"]}, 'vectors.spaces=["lsi"]'
    publish(spark, tmp_path / "out", spaces, **inputs, pairs=inputs["test"])
    lists = read(tmp_path / "out", "recommendations")
    results, _ = evaluate(
        spark, tmp_path / "out", spaces, "evaluate.liked=4", **inputs, lists=tmp_path / "out/recommendations"
    )
    for label in ("given lists", "blend"):
        assert results[label]["ndcg@10"].value == pytest.approx(yardstick.ndcg(train, test, lists, liked=4), abs=1e-9)
    expected = yardstick.rmse(test, read(tmp_path / "out", "predictions"))
    assert results["blend"]["rmse"].value == pytest.approx(expected, abs=1e-7)
    assert len(content(tmp_path / "out", "recommendations")) == len(lists)


def test_lists_from_elsewhere_gain_nothing_by_repeats_unknown_items_or_leaving_users_out(spark, tmp_path):
    train = pd.DataFrame({"user_id": list("uv"), "item_id": list("aa")})
    test = pd.DataFrame({"user_id": list("uuuv"), "item_id": list("abcb")})  # the first is in the training part too
    (tmp_path / "lists.csv").write_text("user_id,item_id,rank\nu,b,1\nu,b,2\nu,?,0\nu,c,3\nw,b,0\n")
    chosen = "cluster.shards=3", "evaluate.models=[]", 'evaluate.metrics=["recall@3", "map@4"]'
    results, _ = evaluate(
        spark, tmp_path / "out", *chosen, **given_split(tmp_path, train, test), lists=tmp_path / "lists.csv"
    )
    assert [found.value for found in results["given lists"].values()] == [0.25, (1 / 2 + 2 / 4) / 2 / 2]


def test_held_out_ratings_cannot_change_a_model_or_what_a_search_chooses(spark, tmp_path):
    """The mean absolute error from far above the scale gives away the mean prediction, and novelty the lists."""
    is_held, seen = np.random.default_rng(0).random(len(RATINGS)) < 0.2, []
    searched = '{model="explicit_als", search={regularisation=[0.01, 8, 1e5]}}'
    others = '"implicit_als", "blend", "svd", "space_knn", "item_knn", "user_knn", "slope_one"'
    models = f"evaluate.models=[{searched}, {others}]"
    chosen = (
        models,
        'evaluate.metrics=["mae", "novelty@10"]',
        'vectors.spaces=["tfidf"]',
        "models.space_knn.space=tfidf",
    )
    for value in (100, -100, -1000):
        inputs = given_split(tmp_path, RATINGS[~is_held], RATINGS[is_held].assign(rating=value))
        results, evaluation = evaluate(spark, tmp_path / "out", *chosen, **inputs, items=DEMO["items"])
        assert evaluation.results[0].settings["regularisation"] == 8
        means = [value - np.sign(value) * own["mae"].value for own in results.values() if "mae" in own]
        seen.append(means + [own["novelty@10"].value for own in results.values()])
    np.testing.assert_allclose(seen[1:], [seen[0], seen[0]], rtol=1e-10)


def test_shards_change_no_result_and_held_out_items_are_ranked_among_themselves(spark, tmp_path):
    searched = '{model="space_knn", set={space="tfidf"}, search={neighbours=[1, 20]}}'
    chosen = f'evaluate.models=[{searched}, "item_knn"]', "evaluate.controls=false"
    chosen += (
        'evaluate.split={kind="latest_items", items=30, revealed=2}',
        'evaluate.metrics=["rmse", "auc", "coverage@5"]',
    )
    (one, evaluation), (many, _) = (evaluate(spark, tmp_path, *chosen, f"cluster.shards={n}", **DEMO) for n in (1, 5))
    assert (evaluation.among, evaluation.results[0].settings["neighbours"]) == ("held-out items", 20)
    assert one["item_knn"]["coverage@5"].measured <= 30
    for label, own in one.items():
        assert [found.value for found in many[label].values()] == pytest.approx([found.value for found in own.values()])


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["evaluate.split.kind=time"], "needs a timestamp"),
        (["evaluate.split.kind=given"], "needs --test"),
        (['evaluate.models=["svd"]'], "svd: needs explicit ratings"),
        (['evaluate.metrics=["rmse"]'], "rmse needs explicit ratings"),
        ([], "leaves nothing"),
    ],
)
def test_an_evaluation_that_cannot_be_done_says_why_and_leaves_nothing(spark, tmp_path, assignments, message):
    (tmp_path / "views.csv").write_text("user_id,item_id\nu,a\nv,b\n")
    with pytest.raises(InputError, match=message):
        evaluate(spark, tmp_path / "out", *assignments, ratings=tmp_path / "views.csv")
    assert not (tmp_path / "out").exists()


def paper(spark, out, name, ratings, *assignments):
    inputs = {"ratings": ratings, "items": ratings.with_name("plots_wikipedia.csv.gz")}
    results, _ = evaluate(spark, out, *assignments, config=ROOT / "conf/papers" / name, **inputs)
    return {label: own["rmse"].value for label, own in results.items()}


def test_the_topic_knn_paper(spark, data, tmp_path):
    found = paper(spark, tmp_path, "topic-knn.toml", data / "ml-100k/u.data")
    published = {"Item kNN": 1.0203, "Item kNN with means": 0.9385, "User kNN": 0.9732, "User kNN with means": 0.9466}
    published |= {"SlopeOne": 0.9426, "SVD": 0.9402}
    assert {label: found[label] for label in published} == pytest.approx(published, abs=0.005)
    assert found["Topic kNN"] < 0.942 < 0.948 < found["Random neighbours"]


def test_the_plot_embeddings_study(spark, data, tmp_path):
    found = paper(spark, tmp_path, "plot-embeddings.toml", data / "ml-1m/ratings.dat")
    assert found["word2vec"] < 0.895
    assert max(found[label] for label in ("TF-IDF", "TF-IDF with n-grams", "LSI", "LDA")) < 0.905
    assert found["Random neighbours"] > 0.915
