"""Limiting who gets a list, and blocks that are sized by their users."""

import numpy as np
import pandas as pd
import pytest

from plotrec.errors import InputError
from plotrec.ingest.choosing import InputOptions
from plotrec.ingest.inputs import read_inputs
from plotrec.ingest.users import cut_to_fit
from plotrec.models import training
from plotrec.models.audience import STRANGERS, audience
from plotrec.models.implicit_als import ImplicitAls
from plotrec.pipeline import learning
from plotrec.store.tables import RESULT_TABLES
from support import DEMO, content, publish

RATINGS = pd.read_csv(DEMO["ratings"], dtype={"user_id": str, "item_id": str})
LAST_SEEN = RATINGS.groupby("user_id").timestamp.max()
DAYS = (LAST_SEEN.max() - LAST_SEEN.median()) // 86_400 + 0.5
ACTIVE = set(LAST_SEEN.index[LAST_SEEN.max() - LAST_SEEN <= DAYS * 86_400])


def ingest(workspace, ratings, **users):
    options = InputOptions(ratings={"path": str(ratings)}, users=users)
    return read_inputs(workspace, options)


def test_limits_change_nothing_but_who_has_rows(spark, demo, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "ROWS_A_BLOCK", 1000)
    listed, out = [str(user) for user in range(1, 401, 7)], tmp_path / "out"
    (tmp_path / "users.csv").write_text("\n".join(["user_id", *listed, "stranger", "stranger", listed[0]]))
    publish(spark, out, f"users.active_within_days={DAYS}", **DEMO, users=tmp_path / "users.csv")

    wanted = ACTIVE & set(listed)
    assert 0 < len(wanted) < len(listed)
    for table in RESULT_TABLES:
        limited, whole = content(out, table), content(demo, table)
        if "user_id" in whole:
            limited, whole = limited[limited.user_id != "stranger"], whole[whole.user_id.isin(wanted)]
        pd.testing.assert_frame_equal(limited.reset_index(drop=True), whole.reset_index(drop=True), check_exact=True)
    lists, predictions = (
        content(out, name).query("user_id == 'stranger'") for name in ("recommendations", "predictions")
    )
    popular = content(out, "popular")
    assert lists[popular.columns].values.tolist() == popular.values.tolist()
    assert list(predictions.item_id) == list(popular.item_id)
    assert {*lists.source, *predictions.source} == {"popularity"}


def test_blocks_are_cut_by_vectors_and_rows_and_hold_only_the_audience(workspace, monkeypatch):
    monkeypatch.setattr(training, "FLOATS_A_BLOCK", 150 * 8)
    inputs = ingest(workspace, DEMO["ratings"], active_within_days=DAYS)
    assert inputs.catalogue.user_count == 400
    users = training.fit(workspace, ImplicitAls(rank=8), inputs.ratings, inputs.catalogue, {}).users
    finer = cut_to_fit(workspace, users, 400 * 50, 4000)
    assert (inputs.ratings.blocks.layout.blocks, users.layout.blocks, finer.layout.blocks) == (1, 3, 6)
    sizes = [len(block["user_vectors"]) for block in finer.collect(workspace)]
    assert sum(sizes) == 400
    assert max(sizes) < 100

    blocks = list(audience(workspace, finer, None, inputs.active_since).collect(workspace))
    lengths = {
        user: length
        for block in blocks
        for user, length in zip(block["user_ids"].to_pylist(), np.diff(block["offsets"]), strict=True)
    }
    assert lengths == RATINGS[RATINGS.user_id.isin(ACTIVE)].groupby("user_id").size().to_dict()
    assert not any(STRANGERS in block for block in blocks)


@pytest.mark.parametrize("text", ["user_id,item_id\nu,a\n", "user_id,item_id,timestamp\nu,a,\n"])
def test_activity_needs_times(workspace, tmp_path, text):
    (tmp_path / "ratings.csv").write_text(text)
    with pytest.raises(InputError, match="active_within_days: needs ratings that have a timestamp"):
        ingest(workspace, tmp_path / "ratings.csv", active_within_days=30)
