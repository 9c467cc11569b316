"""Accuracy bands on real data, scored by the independent yardstick that comes with it."""

import pandas as pd
import pytest

from support import publish, read


def held_out(yardstick, protocol, ratings, folder):
    train, test = yardstick.split(protocol, yardstick.read_ratings(ratings))
    train.to_csv(folder / "train.csv", index=False)
    test[["user_id", "item_id"]].to_csv(folder / "pairs.csv", index=False)
    test[["item_id"]].to_csv(folder / "candidates.csv", index=False)
    return train, test


def test_ml_1m_warm(spark, data, yardstick, tmp_path):
    train, test = held_out(yardstick, "warm", data / "ml-1m/ratings.dat", tmp_path)
    inputs = {"items": data / "ml-1m/plots.csv.gz", "ratings": tmp_path / "train.csv"}
    publish(spark, tmp_path / "out", **inputs)
    assert yardstick.ndcg(train, test, read(tmp_path / "out", "recommendations"), liked=4) >= 0.395
    publish(spark, tmp_path / "out", **inputs, pairs=tmp_path / "pairs.csv")
    assert yardstick.rmse(test, read(tmp_path / "out", "predictions")) <= 0.825


@pytest.mark.parametrize(
    ("ratings", "columns", "most_rmse", "least_ndcg"),
    [
        pytest.param("ml-100k/u.data", slice(None), 0.99, 0.30, id="with attributes"),  # user means have 1.053
        pytest.param("ml-1m/ratings.dat", ["item_id", "title", "plot"], 1.025, 0.175, id="plot only"),  # and here 1.036
    ],
)
def test_unrated_films(spark, data, yardstick, tmp_path, ratings, columns, most_rmse, least_ndcg):
    train, test = held_out(yardstick, "cold", data / ratings, tmp_path)
    films = pd.read_csv((data / ratings).with_name("plots.csv.gz"), dtype=str)
    films.loc[:, columns].to_csv(tmp_path / "items.csv", index=False)
    inputs = {name: tmp_path / f"{name}.csv" for name in ("items", "pairs", "candidates")}
    publish(spark, tmp_path / "out", ratings=tmp_path / "train.csv", **inputs)
    assert yardstick.rmse(test, read(tmp_path / "out", "predictions")) <= most_rmse
    assert yardstick.ndcg(train, test, read(tmp_path / "out", "recommendations"), liked=4) >= least_ndcg


def test_play_counts(spark, data, yardstick, tmp_path):
    train, test = held_out(yardstick, "warm", data / "lastfm-2k/user_artists.dat", tmp_path)
    publish(spark, tmp_path / "out", "ratings.kind=implicit", ratings=tmp_path / "train.csv")
    assert yardstick.ndcg(train, test, read(tmp_path / "out", "recommendations")) > 0.255  # popularity has 0.08
    assert read(tmp_path / "out", "predictions").empty
