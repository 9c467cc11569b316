import runpy
from pathlib import Path

import pytest

simulate_ratings = runpy.run_path(Path(__file__).parents[2] / "benchmarks/simulated.py")["simulate_ratings"]


@pytest.mark.parametrize(("count", "users", "items"), [(50_000, 400, 3000), (20_000, 10_000, 3000)])
def test_simulated_ratings_are_distinct_skewed_and_repeatable(count, users, items):
    ratings = simulate_ratings(count, users, items)

    assert len(ratings) == count
    assert not ratings.duplicated(["user_id", "item_id"]).any()
    assert ratings.user_id.nunique() == users
    assert ratings.item_id.between(0, items - 1).all()
    assert set(ratings.rating * 2) == set(range(1, 11))
    assert ratings.item_id.value_counts().head(items // 10).sum() > count / 2
    assert ratings.equals(simulate_ratings(count, users, items))
    assert not ratings.equals(simulate_ratings(count, users, items, seed=1))


def test_more_ratings_than_the_users_could_give_are_refused():
    with pytest.raises(ValueError, match="can have"):
        simulate_ratings(10_000, 10, 100)
