"""Business rules through the whole job."""

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable

from plotrec.errors import InputError
from plotrec.query.new_text import like_text
from plotrec.query.release import LiveRelease
from plotrec.query.visitors import for_likes
from support import DEMO, content, ingest, publish, read, roll_back

FILMS, RATINGS = (pd.read_csv(DEMO[name], dtype={"item_id": str, "user_id": str}) for name in ("items", "ratings"))
QUICK = "top_k=10", "model=implicit_als", "ratings.kind=implicit", "gate.enabled=false", "vectors.spaces=['tfidf']"


def saved(folder, **tables):
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    return {name: folder / f"{name}.csv" for name in tables}


@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        ({"only": {"year": {"from": 1990, "to": 2000}}}, "ab"),
        ({"only": {"In Stock": True}}, "ac"),
        ({"only": {"genres": ["horror", "it's"], "price": {"to": 2.5}}}, "a"),
        ({"never": {"genres": "Comedy", "year": [2001]}}, "ad"),
        ({"never": {"in_stock": False}, "only": {"price": {"from": 0}}}, "ac"),
    ],
)
def test_conditions_read_any_column_as_people_write_it(workspace, tmp_path, rules, allowed):
    rows = [
        "item_id;title;plot;year;genres;in stock;price",
        "a;A;x;1990;Drama | HORROR;Yes;2,50",
        "b;B;x;2000;Comedy;0;3",
    ]
    (file := tmp_path / "films.csv").write_text("\n".join([*rows, "c;C;x;2001;It's;TRUE;9", "d;D;x;;;;"]))
    catalogue = ingest(workspace, items=file, rules=rules).catalogue
    assert "".join(catalogue.ids.filter(catalogue.is_candidate).to_pylist()) == allowed


def test_rules_that_cannot_be_meant_are_refused(workspace, tmp_path):
    with pytest.raises(InputError, match="has no column 'stock', which the rules name"):
        ingest(workspace, items=DEMO["items"], rules={"only": {"stock": True}})
    with pytest.raises(InputError, match="leave no item"):
        ingest(workspace, items=DEMO["items"], rules={"only": {"genres": "Polka"}})
    with pytest.raises(InputError, match=r"has '7\.0', which is no item, though '7' is"):
        ingest(workspace, items=DEMO["items"], **saved(tmp_path, deny=pd.DataFrame({"item_id": ["7.0", "gone"]})))


def test_lists_stay_full_without_what_is_denied_filtered_or_excluded(spark, demo, tmp_path):
    favourites = content(demo, "recommendations").query("rank <= 5")[["user_id", "item_id"]]
    denied, popular = content(demo, "popular")[["item_id"]][:5], content(demo, "popular").item_id[5:12]
    exclusions = pd.concat([favourites, pd.DataFrame({"user_id": "stranger", "item_id": popular})])
    users = pd.DataFrame({"user_id": [*RATINGS.user_id.unique(), "stranger"]})
    inputs = DEMO | saved(tmp_path, deny=denied, exclusions=exclusions, users=users)
    settings = "top_k=10", "rules.only.year.from=1980", "gate.enabled=false", "models.blend.learn_weights=false"
    publish(spark, out := tmp_path / "out", *settings, **inputs)
    banned, lists, near = (
        {*denied.item_id, *FILMS.item_id[FILMS.year < 1980]},
        read(out, "recommendations"),
        read(out, "neighbours"),
    )
    release, liked = LiveRelease(out), [{"item_id": denied.item_id[0]}]
    looked_up = [*like_text(release, " ".join(FILMS["plot"]), 150), *for_likes(release, liked, 100)]
    assert not banned & {
        *lists.item_id,
        *near.neighbour_id,
        *read(out, "popular").item_id,
        *(row["item_id"] for row in looked_up),
    }
    assert lists.merge(pd.concat([exclusions, RATINGS]), on=["user_id", "item_id"]).empty
    assert lists.groupby("user_id").size().tolist() == [10] * len(users)

    before = content(demo, "neighbours").query("space == 'word2vec' and neighbour_id not in @banned")
    after = content(out, "neighbours").query("space == 'word2vec'")
    assert after.neighbour_id.tolist() == before.groupby("item_id").head(10).neighbour_id.tolist()


def test_listings_of_one_film_take_one_place_from_night_to_night(spark, tmp_path):
    alien = FILMS[FILMS.title == "Alien"]
    copies = [
        alien.assign(item_id="same plot", year=None),
        alien.assign(item_id="same credits", title=" ALIEN", plot=alien["plot"] + " Uncut."),
    ]
    films, listings = pd.concat([FILMS, *copies]), {alien.item_id.item(), "same plot", "same credits"}
    for denied, listed in (([], alien.item_id.item()), ([alien.item_id.item()], "same credits")):
        inputs = saved(
            tmp_path, items=films.assign(director=films.title.str.strip()), deny=pd.DataFrame({"item_id": denied})
        )
        summary = publish(spark, out := tmp_path / "out", *QUICK[:1], *QUICK[3:], **inputs)
        near = read(out, "neighbours")
        assert listings & {*near.neighbour_id} == {listed}
        assert not listings & {*near.neighbour_id[near.item_id.isin(listings)]}
        assert near.groupby("item_id").size()[list(listings)].tolist() == [10] * 3
    assert summary.counts["changed_vectors.tfidf"] == 3
    publish(spark, whole := tmp_path / "whole", *QUICK[:1], *QUICK[3:], **inputs)
    pd.testing.assert_frame_equal(content(out, "neighbours"), content(whole, "neighbours"))


def test_diversity_and_new_items_and_a_row_for_each_user(spark, tmp_path):
    new = {*FILMS.item_id[::10]}
    ratings = RATINGS[~RATINGS.item_id.isin(new)]
    inputs, out = saved(tmp_path, items=FILMS, ratings=ratings), tmp_path / "out"
    rules = "rules.diversity=0.7", "rules.new_share=0.34", "rules.new_below=1", "user_lists=true"
    first = publish(spark, out, *QUICK, *rules, **inputs).run_id
    lists = content(out, "recommendations").sort_values(["user_id", "rank"])
    new |= {*FILMS.item_id} - {*ratings.item_id}
    assert (lists.item_id.isin(new).groupby(lists.user_id).cumsum() >= lists["rank"] // 3).all()
    assert lists.groupby("user_id").item_id.nunique().eq(10).all()

    gone = lists.item_id.mode()[0]
    inputs = saved(tmp_path, items=FILMS[FILMS.item_id != gone], ratings=ratings[ratings.item_id != gone])
    publish(spark, out, *QUICK, *rules[1:3], **inputs)
    genres = FILMS.set_index("item_id").genres.str.get_dummies()
    varied, plain = (
        genres.loc[own.item_id].groupby(own.user_id.to_numpy()).max().sum(axis=1).mean()
        for own in (lists, content(out, "recommendations"))
    )
    assert varied > plain
    assert not LiveRelease(out).read("user_lists")

    roll_back(spark, out, first)
    rows, kept = DeltaTable(out / "user_lists").to_pandas(), lists[lists.item_id != gone]
    assert np.concatenate(rows.item_ids).tolist() == kept.item_id.tolist()
    assert np.concatenate(rows.scores).tolist() == kept.score.tolist()
    assert gone not in read(out, "recommendation_reasons")[["item_id", "liked_id"]].to_numpy()


def test_a_folder_of_the_users_is_not_taken_for_a_later_table(spark, tmp_path):
    publish(spark, tmp_path, "vectors.spaces=['tfidf']", "reasons.top=0", items=DEMO["items"])
    (tmp_path / "neighbour_reasons").mkdir()
    with pytest.raises(InputError, match="already has 'neighbour_reasons', which plotrec did not write"):
        publish(spark, tmp_path, "vectors.spaces=['tfidf']", items=DEMO["items"])
    assert len(read(tmp_path, "releases")) == 1
