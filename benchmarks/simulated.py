"""Simulated ratings with the skew of real ones: a few films take most of them, and users have tastes."""

import numpy as np
import pandas as pd

_GENRES, _GENRES_A_USER, _OWN_TASTE, _FACTORS = 60, 3, 0.7, 8
_FIRST_SECOND, _YEAR = 800_000_000, 31_557_600
_BATCH = 1_000_000  # ratings made at a time


def _lengths(rng: np.random.Generator, count: int, users: int, items: int) -> np.ndarray:
    """Each user's number of ratings: log-normal above a floor, and adding up to `count`."""
    lengths, most = np.full(users, max(1, count // users // 8)), items // 3
    if not users <= count <= users * most // 2:
        raise ValueError(f"{users:,} users of {items:,} items can have {users:,} to {users * most // 2:,} ratings")
    activity = rng.lognormal(0, 1.25, users)
    while missing := count - lengths.sum():
        shares = activity * (lengths < most)
        lengths = np.minimum(lengths + rng.multinomial(missing, shares / shares.sum()), most)
    return lengths


def _pairs(rng: np.random.Generator, lengths: np.ndarray, favourites: np.ndarray, items: int) -> np.ndarray:
    """Distinct values of user * items + item. Item n is the nth most popular, and has genre n % _GENRES."""
    keys, missing, depth = np.empty(0, np.int64), lengths, 1.0
    while missing.any():
        user = np.repeat(np.arange(len(lengths)), missing)
        # A power law, which flattens for users who have run out of popular films.
        knee, chance = depth * items / 120, rng.random(len(user))
        item = (knee * chance / (1 + knee / items - chance)).astype(np.int64)
        to_taste = item - item % _GENRES + favourites[user, rng.integers(_GENRES_A_USER, size=len(user))]
        item = np.where(rng.random(len(user)) < _OWN_TASTE, to_taste, item) % items
        keys = np.sort(np.concatenate([keys, np.sort(user * items + item)]), kind="stable")
        keys = keys[np.diff(keys, prepend=-1) > 0]
        missing, depth = lengths - np.bincount(keys // items, minlength=len(lengths)), depth * 1.3
    return keys


def simulate_ratings(count: int, users: int, items: int, seed: int = 0) -> pd.DataFrame:
    """`count` distinct pairs of integer `user_id` and `item_id`, in no order, with half stars and a `timestamp`."""
    rng = np.random.default_rng(seed)
    lengths, names = _lengths(rng, count, users, items), rng.permutation(items)
    genres = rng.normal(0, 0.4, (_GENRES, _FACTORS))
    traits = genres[np.arange(items) % _GENRES] + rng.normal(0, 0.25, (items, _FACTORS))
    merit = rng.normal(0, 0.4, items) - 0.08 * np.log1p(np.arange(items) * 120 / items)

    def batch(own: np.ndarray) -> pd.DataFrame:
        favourites = rng.integers(_GENRES, size=(len(own), _GENRES_A_USER))
        user, item = np.divmod(_pairs(rng, lengths[own], favourites, items), items)
        tastes = genres[favourites].mean(axis=1) + rng.normal(0, 0.2, (len(own), _FACTORS))
        opinion = rng.normal(3.35, 0.4, len(own))[user] + merit[item] + np.vecdot(tastes[user], traits[item])
        stars = np.clip(np.round(2 * rng.normal(opinion, 0.7)) / 2, 0.5, 5)
        joined, stays = rng.uniform(0, 24, len(own)), np.minimum(rng.lognormal(-3, 2.5, len(own)), 24)
        years = joined[user] + np.minimum(stays, 24 - joined)[user] * rng.random(len(user)) ** 2
        columns = {"user_id": own[user].astype(np.int32), "item_id": names[item].astype(np.int32)}
        seconds = (_FIRST_SECOND + years * _YEAR).astype(np.int64)
        return pd.DataFrame(columns | {"rating": stars.astype(np.float32), "timestamp": seconds})

    ratings = pd.concat(map(batch, np.array_split(np.arange(users), -(-count // _BATCH))), ignore_index=True)
    return ratings.take(rng.permutation(count)).reset_index(drop=True)
