"""Real catalogues in other languages, with no language set."""

import numpy as np
import pandas as pd
import pytest

from plotrec.query import text_models
from plotrec.query.release import LiveRelease
from plotrec.text.options import TextOptions
from support import content, publish


@pytest.mark.parametrize(
    ("folder", "language"), [("films-ru", "russian"), ("filmaffinity-es", "spanish"), ("ml-1m", "english")]
)
def test_the_language_is_detected(spark, data, folder, language):
    plots = spark.createDataFrame(pd.read_csv(data / folder / "plots.csv.gz", dtype=str)[["plot"]].dropna())
    assert [own.language for own in TextOptions().reader(plots).tokenisers] == [language]


@pytest.mark.parametrize(
    ("folder", "topic_words"), [("douban-zh", {"警察", "爱情"}), ("filmaffinity-es", {"policía", "familia"})]
)
def test_neighbours_share_the_genres_that_were_kept_from_them(spark, data, tmp_path, folder, topic_words):
    films = pd.read_csv(data / folder / "plots.csv.gz", dtype=str).dropna(subset=["plot", "genres"])
    films.drop(columns="genres").to_csv(tmp_path / "films.csv", index=False)
    spaces = "vectors.spaces=['tfidf', 'film_lda']", "top_k=5"
    publish(spark, out := tmp_path / "out", *spaces, items=tmp_path / "films.csv")
    genres = films.set_index("item_id").genres.str.get_dummies()

    def overlap(one, other):
        one, other = genres.loc[one].to_numpy(), genres.loc[other].to_numpy()
        return np.mean((one & other).sum(axis=1) / (one | other).sum(axis=1))

    for _, lists in content(out, "neighbours").groupby("space"):
        chance = overlap(lists.item_id, np.random.default_rng(0).permutation(lists.neighbour_id))
        assert overlap(lists.item_id, lists.neighbour_id) > 1.4 * chance
    release = LiveRelease(out)
    assert topic_words <= {word for *_, words in text_models.topics(release, None).topics for word in words}
    assert any(term.startswith("director:") for term in release.model("film_lda")["terms"].to_pylist())
