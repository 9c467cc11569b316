"""Reasons, and answers for texts and visitors that are in no table."""

import json

import pandas as pd
import pytest
import Stemmer

from plotrec.errors import InputError
from plotrec.query import lookups
from plotrec.query.new_text import like_text
from plotrec.query.visitors import for_likes
from support import DEMO, content, plotrec, publish

FILMS = pd.read_csv(DEMO["items"], dtype=str).set_index("item_id")
RATINGS = pd.read_csv(DEMO["ratings"], dtype={"item_id": str, "user_id": str})


def test_shared_words_are_in_both_plots_and_spelt_as_there(demo):
    reasons, near, stem = (
        content(demo, "neighbour_reasons"),
        content(demo, "neighbours"),
        Stemmer.Stemmer("english").stemWords,
    )
    assert reasons.merge(near)["rank"].le(10).sum() == len(reasons)
    assert reasons.groupby("space").size()["lda"] == 10 * len(FILMS)
    words = FILMS["plot"].str.lower().str.findall(r"[\w']+")
    spelt, stems = {word for own in words for word in own}, words.map(lambda own: set(stem(own)))
    shared = reasons[reasons.space != "lda"]
    assert len(shared) > 10 * len(FILMS)
    for one, other, said in zip(shared.item_id, shared.neighbour_id, shared.words.str.split(", "), strict=True):
        assert set(said) <= spelt and set(stem(said)) <= stems[one] & stems[other]


def test_a_recommendations_reasons_are_liked_films_of_its_kind(demo):
    reasons = content(demo, "recommendation_reasons")
    assert len(reasons[["user_id", "item_id"]].drop_duplicates()) > 0.95 * 10 * RATINGS.user_id.nunique()
    assert reasons.groupby(["user_id", "item_id"]).share.sum().le(1.001).all()
    liked = RATINGS[RATINGS.rating > RATINGS.rating.mean()].rename(columns={"item_id": "liked_id"})
    assert len(reasons.merge(liked)) == len(reasons)
    genres = FILMS.genres.str.get_dummies()
    every = reasons[["user_id", "item_id"]].merge(liked)
    chosen, any_liked = (
        (genres.loc[own.item_id].to_numpy() & genres.loc[own.liked_id].to_numpy()).sum(axis=1).mean()
        for own in (reasons, every)
    )
    assert chosen > 1.2 * any_liked


@pytest.mark.parametrize("space", ["word2vec", "lda"])
def test_a_known_plot_is_placed_where_the_job_placed_it(demo, space):
    found = like_text(lookups.LiveRelease(demo), FILMS["plot"]["1"], 6, space)
    stored = content(demo, "neighbours").query("item_id == '1' and space == @space")[:5]
    assert [row["item_id"] for row in found] == ["1", *stored.neighbour_id]
    assert [row["score"] for row in found] == pytest.approx([1, *stored.score], abs=1e-4)


def test_the_command_line_answers_for_a_text_and_a_visitor_without_java(demo):
    def answer(*arguments):
        return json.loads(plotrec(*arguments, "--json", "-n", 4, env={"PATH": "", "PLOTREC_OUT": str(demo)}).stdout)

    best = answer("similar", "--text", "a heist inside dreams")[0]
    assert (best["title"], "dream" in best["words"]) == ("Inception", True)
    rows = answer("recommend", "--likes", "Alien", "--likes", "toy story")
    assert [row["rank"] for row in rows] == [1, 2, 3, 4]
    assert not {"Alien", "Toy Story"} & {row["title"] for row in rows}
    assert {"Alien", "Toy Story"} >= {liked["title"] for row in rows for liked in row["because"]} != set()
    assert answer("recommend", 1)[0]["because"][0]["item_id"] in set(RATINGS.item_id[RATINGS.user_id == "1"])
    assert answer("similar", "Alien")["by_space"]["hybrid"][0]["words"]
    with pytest.raises(InputError, match="no word of that text"):
        like_text(lookups.LiveRelease(demo), "the qqq", 3)


def test_a_visitor_is_served_better_than_by_popularity_and_from_plots_alone_too(spark, demo, tmp_path):
    release, popular, hits = lookups.LiveRelease(demo), content(demo, "popular").item_id, [0, 0]
    for _, own in list(RATINGS[RATINGS.rating >= 4].groupby("user_id").item_id)[:25]:
        listed = [row["item_id"] for row in for_likes(release, [{"item_id": item} for item in own[:3]], 10)]
        hits = [count + own[3:].isin(items).sum() for count, items in zip(hits, (listed, popular[:10]), strict=True)]
    assert hits[0] > hits[1]
    publish(spark, tmp_path, "vectors.spaces=['tfidf']", items=DEMO["items"])
    liked = lookups.find_items(release := lookups.LiveRelease(tmp_path), "Toy Story", False)[:1]
    assert for_likes(release, liked, 1)[0]["title"].startswith("Toy Story ")
