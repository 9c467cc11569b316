"""Simulated ratings with the skew of real ones: a few films take most of them, and users have tastes."""

import numpy as np
import pandas as pd

_GENRES, _GENRES_A_USER, _OWN_TASTE = 60, 3, 0.7


def simulate_ratings(count: int, users: int, items: int, seed: int = 0) -> pd.DataFrame:
    """`count` distinct pairs of integer `user_id` and `item_id`, in no order, with a `rating` from 1 to 5."""
    rng, draws = np.random.default_rng(seed), int(count * 1.5)
    activity, popularity = rng.lognormal(0, 1, users), 1 / (np.arange(items // _GENRES) + 3)
    user = rng.choice(users, draws, p=activity / activity.sum())
    favourite = rng.integers(_GENRES, size=(users, _GENRES_A_USER))[user, rng.integers(_GENRES_A_USER, size=draws)]
    to_taste = rng.random(draws) < _OWN_TASTE
    genre = np.where(to_taste, favourite, rng.integers(_GENRES, size=draws))
    item = rng.permutation(items)[rng.choice(len(popularity), draws, p=popularity / popularity.sum()) * _GENRES + genre]
    rating = (
        3 + to_taste + rng.normal(0, 0.4, users)[user] + rng.normal(0, 0.5, items)[item] + rng.normal(0, 0.7, draws)
    )
    ratings = pd.DataFrame({"user_id": user, "item_id": item, "rating": np.clip(np.round(rating), 1, 5)})
    return ratings.drop_duplicates(["user_id", "item_id"]).head(count).reset_index(drop=True)
