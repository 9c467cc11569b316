"""Simulate the demo's ratings.csv from its films.csv. The seed is fixed, so a rerun writes the same file."""

import csv
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

DEMO = Path(__file__).resolve().parents[1] / "lib" / "plotrec" / "demo"
SEED = 7
USERS = 400
MEAN_RATINGS, MIN_RATINGS = 30, 10
UNRATED = 10  # the newest films get no ratings, so the demo has to serve them from their text
START, END = 1_609_459_200, 1_640_995_200  # the year 2021: after every rated film, before every unrated one


def affinity(rng: np.random.Generator, cells: list[str]) -> NDArray[np.float64]:
    """Give each user a random taste for each `|`-separated label and return the users x films totals."""
    labels = [cell.split("|") for cell in cells]
    names = sorted({name for film in labels for name in film})
    has = np.array([[name in film for film in labels] for name in names], dtype=np.float64)
    # Unit columns, or films with more labels would draw stronger opinions.
    return rng.normal(size=(USERS, len(names))) @ (has / np.linalg.norm(has, axis=0))


def simulate(rng: np.random.Generator, films: list[dict[str, str]]) -> list[tuple[int, int, int, int]]:
    """Return (user_id, item_id, rating, timestamp) rows, ordered by user and then by time."""
    taste = affinity(rng, [f["genres"] for f in films]) + 0.4 * affinity(rng, [f["director"] for f in films])
    quality = rng.normal(0, 0.4, len(films))
    log_popularity = rng.normal(0, 0.8, len(films)) + quality  # better films are watched more

    rows = []
    for user, liking in enumerate(taste, start=1):
        count = min(MIN_RATINGS + rng.geometric(1 / (MEAN_RATINGS - MIN_RATINGS)), len(films) // 2)
        weight = np.exp(log_popularity + 1.5 * liking)
        watched = rng.choice(len(films), count, replace=False, p=weight / weight.sum())
        rng.shuffle(watched)  # favourites are drawn first, which would bias a split by time
        baseline = rng.normal(2.8, 0.3)  # low, since people mostly watch what they already like
        score = baseline + quality[watched] + 0.7 * liking[watched] + rng.normal(0, 0.5, count)
        stars = np.clip(np.rint(score), 1, 5)
        times = np.sort(rng.integers(START, END, count))
        for film, rating, time in zip(watched, stars, times, strict=True):
            rows.append((user, int(films[film]["item_id"]), int(rating), int(time)))
    return rows


def main() -> None:
    with (DEMO / "films.csv").open(encoding="utf-8", newline="") as source:
        films = sorted(csv.DictReader(source), key=lambda film: int(film["year"]))
    rows = simulate(np.random.default_rng(SEED), films[:-UNRATED])
    with (DEMO / "ratings.csv").open("w", encoding="utf-8", newline="") as target:
        csv.writer(target).writerows([("user_id", "item_id", "rating", "timestamp"), *rows])
    print(f"Wrote {len(rows):,} ratings to {DEMO / 'ratings.csv'}")


if __name__ == "__main__":
    main()
