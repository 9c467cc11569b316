"""Files as people save them give the same rows as clean ones."""

import gzip
import html

import pandas as pd
import pytest

from plotrec.errors import InputError
from plotrec.ingest import inputs
from support import DEMO, ingest

RATINGS = pd.read_csv(DEMO["ratings"])[::40].assign(rating=lambda own: own.rating - 0.5)
RATINGS["timestamp"] -= RATINGS.timestamp % 60
WHEN = pd.to_datetime(RATINGS.timestamp, unit="s")
TEXTS = {
    "cp1252": "Amélie, serveuse à Montmartre, décide de changer la vie des gens \u2013 “une fée” très naïve.",
    "latin-1": "Un niño descubre qué pasó en la mansión de su tío, y la policía también.",
    "cp1251": "Молодой учитель приезжает в маленький город и узнаёт страшную тайну своей семьи.",
    "gbk": "一位年轻的老师来到一个小镇。他发现了自己家族的秘密。于是决定寻找真相。",
    "utf-16": "一位年轻的老师 meets Amélie",
    "utf-16-be": "Молодой учитель meets Amélie",
}


def fingerprint(workspace, folder, name, text, encoding="utf-8", **options):
    (path := folder / f"{name}.csv").write_bytes(text.encode(encoding))
    return ingest(workspace, **{name: {"path": str(path), **options}}).fingerprints[name]


def dated(form):
    return RATINGS.assign(timestamp=WHEN.dt.strftime(form))


SAVED_RATINGS = {
    "German spreadsheet": lambda: (
        "sep=;\r\nBewertungen, Stand 2020;;;\r\n;;;\r\n\r\n"
        + dated("%d.%m.%Y %H:%M").to_csv(
            sep=";", decimal=",", index=False, lineterminator="\r\n", header=["User ID", "Movie", "Rating", "Date"]
        )
        + ";;;\r\n;;\r\n"
    ),
    "American spreadsheet": lambda: '"Ratings, by user"\n' + dated("%-m/%-d/%y %-I:%M %p").to_csv(index=False),
    "quoted decimal commas": lambda: dated("%d/%m/%Y %H:%M:%S").to_csv(index=False, decimal=","),
    "month names": lambda: dated("%a, %d %b %Y %H:%M:%S +0000").to_csv(index=False, sep="|"),
    "milliseconds": lambda: RATINGS.assign(timestamp=RATINGS.timestamp * 1000).to_csv(index=False, lineterminator="\r"),
    "days since 1900": lambda: RATINGS.assign(timestamp=RATINGS.timestamp / 86_400 + 25_569).to_csv(index=False),
    "no header": lambda: RATINGS.to_csv(index=False, header=False, sep=" "),
}


@pytest.fixture(scope="module")
def clean():
    return {}


@pytest.mark.parametrize("form", SAVED_RATINGS)
def test_ratings_are_the_same_however_they_were_saved(workspace, tmp_path, clean, form):
    clean["ratings"] = clean.get("ratings") or fingerprint(workspace, tmp_path, "ratings", RATINGS.to_csv(index=False))
    assert fingerprint(workspace, tmp_path, "ratings", SAVED_RATINGS[form]()) == clean["ratings"]


@pytest.mark.parametrize("encoding", TEXTS)
def test_the_encoding_is_found(workspace, tmp_path, encoding):
    items = pd.DataFrame({"movieId": range(3), "Title": TEXTS[encoding][:6], "Overview": TEXTS[encoding]})
    (tmp_path / "items.csv.gz").write_bytes(gzip.compress(items.to_csv(index=False, sep="\t").encode(encoding)))
    assert {row.plot for row in ingest(workspace, items=tmp_path / "items.csv.gz").items.collect()} == {TEXTS[encoding]}


def test_html_in_plots_changes_nothing(workspace, tmp_path):
    plots = ['Tom & Jerry\'s café: 1 < 2, and "that" is it.', "One line. Another", None]
    marked = [f"<p class='a'>{html.escape(plots[0]).replace('é', '&eacute;').replace('Tom', '<b>T</b>om')}</p>\r\n"]
    marked += ["<style>p {}</style>One&nbsp;line.<br/>Another<!-- note -->", "<p></p>"]
    clean, other = (
        fingerprint(
            workspace, tmp_path, "items", pd.DataFrame({"item_id": range(3), "title": "A", "plot": own}).to_csv()
        )
        for own in (plots, marked)
    )
    assert clean == other


def test_columns_can_be_mapped(workspace, tmp_path):
    (tmp_path / "items.csv").write_text("sku,item_id,name,text,genres\n7,x,Up,A house,no\n7,x,Up,A house,no\n")
    found = ingest(
        workspace, items={"path": str(tmp_path / "items.csv"), "columns": {"item_id": "SKU", "plot": 4, "genres": ""}}
    )
    assert found.items.select("item_id", "title", "plot", "genres").collect() == [("7", "Up", "A house", None)]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("tt{}".format, "share only 0 of 40"),
        (lambda n: f"{n:03}" if n % 2 else n, "write 20 item_id values differently"),
    ],
)
def test_ratings_of_other_ids_are_refused(workspace, tmp_path, written, message):
    pd.DataFrame({"item_id": map(written, range(40)), "title": "A", "plot": "a"}).to_csv(tmp_path / "items.csv")
    pd.DataFrame({"user_id": 1, "item_id": range(40)}).to_parquet(tmp_path / "ratings.parquet")
    with pytest.raises(InputError, match=message):
        ingest(workspace, items=tmp_path / "items.csv", ratings=tmp_path / "ratings.parquet")


def test_the_order_of_repeated_ratings_shows_in_their_fingerprint(workspace, tmp_path):
    found = set()
    for rows in ("u,a,1\nu,a,5", "u,a,5\nu,a,1"):
        (tmp_path / "ratings.csv").write_text(f"user_id,item_id,rating\n{rows}\n")
        found.add(ingest(workspace, ratings=tmp_path / "ratings.csv").catalogue.counted_ratings)
    assert len(found) == 2


def test_input_that_changes_while_it_is_read_is_read_again(workspace, tmp_path, monkeypatch):
    (path := tmp_path / "items.csv").write_text("item_id,title,plot\n1,A,old\n")
    (tmp_path / "corpus.csv").write_text("plot\nmore\n")
    build, texts = inputs.build_catalogue, ["plot,title,item_id\nnew,A,1\nnewer,B,2\n"]

    def build_while_a_feed_arrives(*arguments):
        if texts:
            path.write_text(texts.pop())
        return build(*arguments)

    monkeypatch.setattr(inputs, "build_catalogue", build_while_a_feed_arrives)
    assert {row.plot for row in ingest(workspace, items=path, corpus=tmp_path / "corpus.csv").items.collect()} == {
        "new",
        "newer",
    }


@pytest.mark.parametrize(
    ("ratings", "columns", "links", "expected"),
    [
        ("filmtrust/ratings.txt", {}, "filmtrust/trust.txt", (35_497, 1853, True)),
        ("lastfm-2k/user_artists.dat", {}, "lastfm-2k/user_friends.dat", (92_834, 25_434, False)),
        (
            "ciaodvd/movie-ratings.txt",
            {"user_id": 1, "item_id": 2, "rating": 5, "timestamp": 6},
            "ciaodvd/trusts.txt",
            (72_665, 40_133, True),
        ),
    ],
)
def test_public_data_sets_load_as_they_are(workspace, data, ratings, columns, links, expected):
    found = ingest(workspace, ratings={"path": str(data / ratings), "columns": columns}, links=data / links)
    assert (found.rows["ratings"], found.rows["links"], found.ratings.explicit) == expected
    assert not any(verdict.rejected_rows for verdict in found.verdicts.values())
