import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from plotrec.arrays import id_keys
from plotrec.evaluation.rows import Rows, scramble
from plotrec.evaluation.search import Range, settings_to_try
from plotrec.evaluation.splits import Split
from support import on_shards

RNG = np.random.default_rng(0)
USERS, ITEMS = np.nonzero(RNG.random((300, 80)) < RNG.uniform(0, 0.4, (300, 1)))
TIMES = (RNG.integers(-500, 500, 80)[ITEMS] + RNG.integers(40, size=len(ITEMS))).astype(float)
ROWS = Rows(
    USERS,
    ITEMS,
    np.ones(len(ITEMS)),
    TIMES,
    scramble((USERS * 80 + ITEMS).astype(np.uint64), 0),
    ITEMS > 9,
    np.zeros(len(ITEMS)),
)
FRAME = pd.DataFrame({"user": USERS, "item": ITEMS, "time": TIMES})


def held_out(number=0, shards=1, seed=0, **settings):
    split, keys, mask = Split(**settings), id_keys(pa.array(map(str, range(80)))), np.zeros(len(ROWS), bool)
    owner = USERS % max(shards - 1, 1)  # the last of several shards has no rows
    masks = on_shards(shards, lambda shard: split.held_out(ROWS.where(owner == shard.number), keys, number, seed))
    for shard, own in enumerate(masks):
        mask[owner == shard] = own
    return mask


@pytest.mark.parametrize("kind", ["time", "per_user", "folds", "items", "latest_items", "given"])
def test_sharding_changes_no_split(kind):
    one, many = (held_out(kind=kind, shards=shards, items=20, revealed=3) for shards in (1, 5))
    assert 0.1 < one.mean() < 0.3
    assert (one == many).all()


def test_each_repeat_of_the_folds_holds_out_every_rating_once():
    masks = np.array([held_out(number, kind="folds", folds=4, repeats=2) for number in range(8)])
    assert (masks.reshape(2, 4, -1).sum(axis=1) == 1).all()
    assert 0.2 < masks[4][masks[0]].mean() < 0.3
    assert 0.2 < held_out(kind="folds", folds=4, seed=1)[masks[0]].mean() < 0.3


def test_every_user_gives_up_a_share_and_keeps_a_rating():
    counts = FRAME.assign(held=held_out(kind="per_user", share=0.7)).groupby("user").held.agg(["sum", "size"])
    assert (counts["sum"] == np.minimum(np.round(0.7 * counts["size"]), counts["size"] - 1)).all()


def test_a_time_split_never_trains_on_the_future():
    mask = held_out(kind="time")
    assert TIMES[mask].min() > TIMES[~mask].max()
    assert mask.sum() <= round(0.2 * len(mask)) < (TIMES[~mask].max() <= TIMES).sum()


@pytest.mark.parametrize("revealed", [0, 10])
def test_the_latest_items_keep_only_their_first_ratings(revealed):
    frame = FRAME.assign(held=held_out(kind="latest_items", items=15, revealed=revealed))
    latest = frame.groupby("item").time.min().nlargest(15).index
    assert set(frame["item"][frame.held]) == set(latest)
    for _, own in frame[frame["item"].isin(latest)].groupby("item"):
        assert (~own.held).sum() == revealed
        assert (own.time[~own.held] <= own.time[own.held].min()).all()


def test_held_out_items_have_no_training_rating():
    mask = held_out(kind="items")
    assert not set(ITEMS[mask]) & set(ITEMS[~mask])


def test_searches():
    assert settings_to_try({"a": [1, 2], "b": ["x"]}, None, 0) == [{"a": 1, "b": "x"}, {"a": 2, "b": "x"}]
    assert len(settings_to_try({"a": [1, 2]}, 5, 0)) == 2
    drawn = pd.DataFrame(settings_to_try({"rank": Range(low=2, high=200), "ridge": Range(low=1e-3, high=10)}, 400, 0))
    assert len(drawn) == 400
    assert drawn["rank"].dtype == int
    assert drawn["rank"].between(2, 200).all()
    assert 0.4 < (drawn.ridge < 0.1).mean() < 0.6
