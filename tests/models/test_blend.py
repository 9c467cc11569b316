"""What the default model promises, on a simulated world where each user likes one kind of film and dislikes another."""

import numpy as np
import pandas as pd
import pytest

from plotrec.models.blend.model import Blend
from plotrec.vectors.space import ItemVectors
from support import predicted, serve

USERS, RATED, KINDS = 600, 300, 6


def world(size=RATED, timed=True):
    """User u watches kinds u and u + 1 equally, and likes only the first. An item's plot shows its kind."""
    rng, rows = np.random.default_rng(0), []
    for user in range(USERS):
        for shift, rating in ((0, 5), (1, 1)):
            own = rng.choice(np.arange((user + shift) % KINDS, RATED, KINDS), 15, replace=False)
            rows += [(user, item, rating - np.sign(rating - 3) * rng.integers(2)) for item in own]
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating"])
    plots = np.eye(KINDS, 20)[np.arange(size) % KINDS] + rng.normal(0, 0.1, (size, 20))
    spaces = {"word2vec": ItemVectors("cosine", np.arange(size), plots.astype(np.float32))}
    return ratings.assign(timestamp=rng.integers(10**9, 10**9 + 10**8, len(ratings))) if timed else ratings, spaces


def top_ten(served, users):
    return served.model.best_items(served.load, users, 10, 1000).labels


def share_liked(lists):
    return np.mean(lists % KINDS == np.arange(USERS)[:, None] % KINDS)


@pytest.mark.parametrize("timed", [True, False], ids=["timestamps", "no timestamps"])
@pytest.mark.parametrize("described", [True, False], ids=["plots", "ratings only"])
def test_what_a_user_rated_low_pulls_in_no_more_of_the_same(timed, described):
    ratings, spaces = world(timed=timed)
    assert share_liked(top_ten(*serve(Blend(), ratings, RATED, spaces if described else None))) > 0.98


def test_unrated_items_are_neither_buried_nor_flooding_when_they_are_nine_in_ten():
    ratings, spaces = world(10 * RATED)
    served, users = serve(Blend(), ratings, 10 * RATED, spaces)
    lists = top_ten(served, users)
    assert 0.02 < np.mean(lists >= RATED) < 0.3
    assert share_liked(lists) > 0.98
    who = np.arange(USERS)
    liked, disliked = (predicted(served, users, who, RATED + (who + shift) % KINDS) for shift in (0, 1))
    assert np.mean(liked - disliked) > 1.5
