import numpy as np
import pandas as pd
import pytest

from plotrec.errors import InputError
from plotrec.ingest.dates import DAY
from plotrec.ingest.events import summed_views
from support import content, publish, read

NOW = 1_700_000_000


def crowd():
    """Each user has watched ten films of one of three kinds: a, b or c."""
    rng = np.random.default_rng(0)
    return [
        (f"u{user}", f"{'abc'[user % 3]}{film}", NOW - int(rng.integers(20 * DAY)), 60)
        for user in range(300)
        for film in rng.choice(30, 10, replace=False)
    ]


def views(user, kind, days_ago=0, minutes=60, repeats=1):
    return [
        (user, f"{kind}{film}", NOW - days_ago * DAY - turn, minutes) for film in range(5) for turn in range(repeats)
    ]


def saved(rows, path):
    pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp", "weight"]).to_csv(path, index=False)
    return path


def kinds(lists, user):
    return set(lists.query("user_id == @user and rank <= 5").item_id.str[0])


def test_views_alone_repeat_fade_and_must_weigh_enough(spark, tmp_path):
    rows = crowd() + views("repeats", "a", repeats=8) + views("repeats", "b")
    rows += views("moved on", "a", days_ago=1500) + views("moved on", "b")
    rows += views("zapped", "c")[:3] + views("zapped", "a", minutes=1, repeats=9)
    publish(spark, tmp_path / "out", "events.min_weight=5", "top_k=90", events=saved(rows, tmp_path / "views.csv"))
    lists = content(tmp_path / "out", "recommendations")
    assert [kinds(lists, user) for user in ("repeats", "moved on", "zapped")] == [{"a"}, {"b"}, {"c"}]
    offered = set(lists.query("user_id == 'zapped'").item_id)
    assert "a0" in offered
    assert "c0" not in offered
    assert set(read(tmp_path / "out", "neighbours").space) == {"als", "hybrid"}


def test_a_low_rating_outranks_the_views_of_the_same_film(spark, tmp_path):
    rows = crowd() + views("both", "a", repeats=3) + views("both", "b")
    ratings = [(user, item, 5 - number % 2) for number, (user, item, *_) in enumerate(crowd()[::2])]
    ratings += [("both", f"a{film}", 1) for film in range(5)]
    pd.DataFrame(ratings, columns=["user_id", "item_id", "rating"]).to_csv(tmp_path / "ratings.csv", index=False)
    publish(spark, tmp_path / "out", events=saved(rows, tmp_path / "views.csv"), ratings=tmp_path / "ratings.csv")
    lists = content(tmp_path / "out", "recommendations")
    assert kinds(lists, "both") == {"b"}
    assert lists.merge(pd.read_csv(tmp_path / "views.csv"), on=["user_id", "item_id"]).empty
    assert read(tmp_path / "out", "predictions").prediction.between(1, 5).all()


def test_a_negative_weight_is_refused(spark, tmp_path):
    with pytest.raises(InputError, match=r"weight.*negative|negative.*weight"):
        publish(spark, tmp_path / "out", events=saved(views("u", "a", minutes=-1), tmp_path / "views.csv"))


def test_a_view_counts_half_after_a_half_life():
    sums = summed_views(np.array([0, 3]), np.array([8.0, 2, 1, 5]), np.array([0.0, 10, 20, 7]), 10)
    assert sums.tolist() == [8 / 4 + 2 / 2 + 1, 5]
