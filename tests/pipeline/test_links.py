"""Links through the whole job."""

import numpy as np
import pandas as pd
import pytest

from plotrec.ingest.links import FRIENDS, LINK_WEIGHTS, MOST_FRIENDS, with_links
from support import DEMO, content, evaluate, ingest, publish, read


def test_links_are_tidied_and_a_celebrity_costs_no_more_than_a_row_for_each_link(workspace, tmp_path):
    fans = [f"fan {number}" for number in range(20_000)]
    rows = [("1", "1", 1), ("1", "2", 1), ("1", "2", 3), ("1", "3", -1), ("hermit", "hermit", 1), ("2", "3", 5)]
    rows += [link for fan in fans for link in ((fan, "2", 1), ("2", fan, 1))]
    pd.DataFrame(rows, columns=["user", "friend", "weight"]).to_csv(tmp_path / "links.csv", index=False)
    inputs = ingest(workspace, ratings=DEMO["ratings"], links=tmp_path / "links.csv")
    (block,) = with_links(workspace, inputs.ratings.blocks, inputs.follows).collect(workspace)
    weights = dict(zip(block["user_ids"].to_pylist(), block[LINK_WEIGHTS].to_pylist(), strict=True))
    assert (len(weights), weights["1"], weights["3"], max(weights["2"])) == (400 + len(fans), [3], [], 5)
    assert len(block[FRIENDS].flatten()) == 1 + MOST_FRIENDS + len(fans)


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Each user follows those most like them, and has a twin who does the same and has rated nothing."""
    liked = pd.read_csv(DEMO["ratings"]).pivot_table("rating", "user_id", "item_id").fillna(0)
    unit = liked.div(np.linalg.norm(liked, axis=1), axis=0)
    nearest = liked.index.to_numpy()[np.argsort(-(unit @ unit.T).to_numpy(), axis=1)[:, 1:6]]
    links = pd.DataFrame({"user": liked.index.repeat(5).astype(str), "friend": nearest.ravel()})
    lost = pd.DataFrame({"user": ["lost", "also lost"], "friend": ["nobody", "lost"]})
    path = tmp_path_factory.mktemp("links") / "links.csv"
    pd.concat([links, links.assign(user="twin " + links.user), lost]).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("model", ["blend", "tbpr"])
def test_users_with_only_friends_get_lists_like_their_friends(spark, tmp_path, twins, model):
    settings = f"model={model}", "top_k=10", "vectors.spaces=[]", "cluster.shards=3", "gate.enabled=false"
    publish(spark, tmp_path, *settings, ratings=DEMO["ratings"], links=twins)
    lists, ratings = content(tmp_path, "recommendations"), pd.read_csv(DEMO["ratings"], dtype=str)
    assert len(lists) == len(read(tmp_path, "predictions")) == 2 * 400 * 10
    assert lists.merge(ratings, on=["user_id", "item_id"]).empty
    hits = len(lists.merge(ratings.assign(user_id="twin " + ratings.user_id), on=["user_id", "item_id"]))
    assert hits > 1.2 * ratings.item_id.isin(read(tmp_path, "popular").item_id).sum()


def test_friends_serve_users_who_were_stripped_of_their_plays(spark, data, yardstick, tmp_path):
    plays = yardstick.read_ratings(data / "lastfm-2k/user_artists.dat")
    train, test = yardstick.split("warm", plays)
    is_stripped = yardstick.in_test_fifth(train.user_id, "")
    train[~is_stripped].to_csv(tmp_path / "train.csv", index=False)
    inputs = {"ratings": tmp_path / "train.csv", "links": data / "lastfm-2k/user_friends.dat"}
    publish(spark, out := tmp_path / "out", "ratings.kind=implicit", "vectors.spaces=[]", **inputs)
    lists, stripped = read(out, "recommendations"), plays[yardstick.in_test_fifth(plays.user_id, "")]
    popular = stripped[["user_id"]].drop_duplicates().merge(read(out, "popular"), "cross")
    assert yardstick.ndcg(stripped, stripped, lists) > 1.2 * yardstick.ndcg(stripped, stripped, popular)
    assert yardstick.ndcg(train[~is_stripped], test, lists) > 0.25


def test_social_models_gain_from_links_at_1_and_8_shards(spark, data, tmp_path):
    inputs = {"ratings": data / "filmtrust/ratings.txt", "links": data / "filmtrust/trust.txt"}
    chosen = 'evaluate.models=["blend", "pmf", "sorec", "soreg", "sbpr", "tbpr"]', "models.blend.sweeps=40"
    one, eight = (evaluate(spark, tmp_path, *chosen, f"cluster.shards={shards}", **inputs)[0] for shards in (1, 8))
    assert one["soreg"]["rmse"].value < one["pmf"]["rmse"].value
    for name, metric in {
        "blend": "rmse",
        "sorec": "rmse",
        "soreg": "rmse",
        "sbpr": "ndcg@10",
        "tbpr": "ndcg@10",
    }.items():
        assert eight[name][metric].value == pytest.approx(one[name][metric].value, abs=0.015)
