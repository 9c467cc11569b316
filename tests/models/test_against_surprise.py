from functools import partial

import numpy as np
import pandas as pd
import pytest
import surprise

from plotrec.models.co_ratings import ItemKnn, SlopeOne, UserKnn
from plotrec.models.space_knn import SpaceKnn
from plotrec.vectors.space import ItemVectors
from support import exact_similarities, predicted, serve


@pytest.fixture(scope="module")
def ratings():
    rng = np.random.default_rng(0)
    is_rated = (rng.random((70, 50)) < rng.uniform(0.02, 0.7, (70, 1))) | np.eye(70, 50, dtype=bool)
    is_rated[50:, 0] = True
    user, item = np.nonzero(is_rated)
    return pd.DataFrame({"user": user, "item": item, "rating": rng.integers(1, 6, len(user)).astype(float)})


def both(ratings, ours, theirs):
    """Predictions for every unseen pair."""
    who, what = np.nonzero(ratings.pivot(index="user", columns="item", values="rating").isna().to_numpy())
    theirs.fit(surprise.Dataset.load_from_df(ratings, surprise.Reader(rating_scale=(1, 5))).build_full_trainset())
    expected = np.array([theirs.predict(user, item).est for user, item in zip(who, what, strict=True)])
    return who, what, predicted(*serve(ours, ratings, 50, shards=2), who, what), expected


@pytest.mark.parametrize("similarity", ["cosine", "msd", "pearson"])
@pytest.mark.parametrize("means", [True, False])
@pytest.mark.parametrize("kind", [UserKnn, ItemKnn])
def test_knn_agrees_prediction_by_prediction(ratings, kind, means, similarity):
    make = partial(surprise.KNNWithMeans if means else surprise.KNNBasic, k=8, verbose=False)
    peer = make(sim_options={"name": similarity, "user_based": kind is UserKnn})
    who, what, found, expected = both(ratings, kind(similarity=similarity, means=means, neighbours=8), peer)

    def is_tied(user, item):
        target, owner = peer.switch(peer.trainset.to_inner_uid(user), peer.trainset.to_inner_iid(item))
        nearest = np.sort([peer.sim[target, other] for other, _ in peer.yr[owner]])[::-1]
        return len(nearest) > 8 and nearest[8] > 0 and nearest[7] - nearest[8] < 1e-6

    clear = ~np.array([is_tied(*pair) for pair in zip(who, what, strict=True)])
    assert clear.mean() > 0.6
    np.testing.assert_allclose(found[clear], expected[clear], atol=1e-5)


def test_slope_one_agrees_prediction_by_prediction(ratings):
    np.testing.assert_allclose(*both(ratings, SlopeOne(), surprise.SlopeOne())[2:], atol=1e-5)


@pytest.mark.parametrize("metric", ["kl", "symmetric_kl", "hellinger", "cosine"])
def test_space_knn_takes_the_nearest_among_the_items_that_the_user_rated(ratings, metric):
    vectors = np.random.default_rng(1).dirichlet(np.full(6, 0.5), 51) - (0.15 if metric == "cosine" else 0)
    space, similarities = (
        ItemVectors(metric, np.arange(51), vectors.astype(np.float32)),
        exact_similarities(vectors, metric),
    )
    served, users = serve(SpaceKnn(space="btm", neighbours=5), ratings, 51, {"btm": space})
    means = np.append(ratings.groupby("item").rating.mean(), ratings.rating.mean())
    for user, own in ratings.groupby("user"):
        unseen, expected = np.setdiff1d(np.arange(51), own["item"]), []
        for item in unseen:
            near = own.assign(weight=similarities[item, own["item"]]).nlargest(5, "weight").query("weight > 0")
            departures = near.rating - means[near["item"]]
            expected.append(means[item] + (np.average(departures, weights=near.weight) if len(near) else 0))
        np.testing.assert_allclose(served.score(users, np.full(len(unseen), user), unseen), expected, atol=1e-4)
        if user == 10:
            break
