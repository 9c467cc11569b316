"""Accuracy bands on real data, scored by the independent yardstick that comes with it."""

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
    assert yardstick.ndcg(train, test, read(tmp_path / "out", "recommendations"), liked=4) >= 0.36
    publish(spark, tmp_path / "out", **inputs, pairs=tmp_path / "pairs.csv")
    assert yardstick.rmse(test, read(tmp_path / "out", "predictions")) <= 0.855


def test_text_beats_having_none_for_unrated_films(spark, data, yardstick, tmp_path):
    train, test = held_out(yardstick, "cold", data / "ml-1m/ratings.dat", tmp_path)
    inputs = {name: tmp_path / f"{name}.csv" for name in ("pairs", "candidates")}
    publish(spark, tmp_path / "out", items=data / "ml-1m/plots.csv.gz", ratings=tmp_path / "train.csv", **inputs)
    user_means = train.groupby("user_id").rating.mean()
    baseline = yardstick.rmse(test, test.assign(prediction=test.user_id.map(user_means)))
    assert yardstick.rmse(test, read(tmp_path / "out", "predictions")) < baseline
    assert yardstick.ndcg(train, test, read(tmp_path / "out", "recommendations"), liked=4) > 0.08  # chance is 0.03


def test_play_counts(spark, data, yardstick, tmp_path):
    train, test = held_out(yardstick, "warm", data / "lastfm-2k/user_artists.dat", tmp_path)
    publish(spark, tmp_path / "out", "ratings.kind=implicit", ratings=tmp_path / "train.csv")
    assert yardstick.ndcg(train, test, read(tmp_path / "out", "recommendations")) > 0.22  # popularity has 0.08
    assert read(tmp_path / "out", "predictions").empty
