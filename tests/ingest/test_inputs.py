import gzip

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from plotrec.errors import InputError
from support import ingest

ITEMS = pd.DataFrame(
    {
        "item_id": ["007", "7", " 7", "NA", "null", "a,b", "é'\"", "1e3", "9007199254740993", "#1"],
        "title": ["Amélie", *"BCDEFGHIJ"],
        "plot": ['He said "no",\nand left.', "tab\there", "back\\slash\\", *"defghij"],
    }
)


def written(path, text, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(text.encode(encoding))
    return path


def ratings_of(workspace, inputs):
    found = {}
    for block in inputs.ratings.blocks.collect(workspace):
        for user, start, end in zip(block["user_ids"], block["offsets"], block["offsets"][1:], strict=False):
            for code, value in zip(block["codes"][start:end], block["values"][start:end], strict=True):
                found[user.as_py(), block["item_ids"][code].as_py()] = value
    return found


def save(form, folder, spark):
    text = ITEMS.to_csv(index=False)
    match form:
        case "csv":
            return written(folder / "items [1].csv", text)
        case "excel csv":
            return written(
                folder / "items.csv", ITEMS.to_csv(index=False, lineterminator="\r\n") + ",,\r\n", "utf-8-sig"
            )
        case "pandas index":
            return written(folder / "items.csv", ITEMS.rename(columns={"item_id": "Item ID"}).to_csv())
        case "windows-1252" | "utf-16":
            return {"path": str(written(folder / "items.csv", text, form)), "encoding": form}
        case "tsv":
            return written(folder / "items.tsv", ITEMS.to_csv(index=False, sep="\t"))
        case "gzip":
            (folder / "items.csv.gz").write_bytes(gzip.compress(text.encode()))
            return folder / "items.csv.gz"
        case "jsonl":
            return written(folder / "items.jsonl", ITEMS.to_json(orient="records", lines=True))
        case "parquet":
            ITEMS.to_parquet(folder / "items.parquet")
            return (folder / "items.parquet").as_uri()
        case "partitioned parquet":
            ITEMS.assign(day=[1, 2] * 5).to_parquet(folder / "items", partition_cols=["day"])
            return folder / "items"
        case "folder" | "glob":
            written(folder / "parts/a.csv", ITEMS[:4].to_csv(index=False))
            written(folder / "parts/b.csv", ITEMS[4:].iloc[:, ::-1].to_csv(index=False))
            written(folder / "parts/_SUCCESS", "")
            return folder / ("parts" if form == "folder" else "parts/*")
        case "delta":
            write_deltalake(folder / "items", pa.table(ITEMS[:2]))
            write_deltalake(folder / "items", pa.table(ITEMS), mode="overwrite")
            return folder / "items"
        case "catalog":
            spark.createDataFrame(ITEMS).write.saveAsTable("films")
            return "table:default.films"


FORMS = "csv,excel csv,pandas index,windows-1252,utf-16,tsv,gzip,jsonl,folder,glob"
FORMS += ",parquet,partitioned parquet,delta,catalog"


@pytest.mark.parametrize("form", FORMS.split(","))
def test_every_form_gives_the_same_items_with_ids_kept_exactly(workspace, tmp_path, form):
    inputs = ingest(workspace, items=save(form, tmp_path, workspace.spark))
    expected = ITEMS.assign(plot=ITEMS["plot"].str.split().str.join(" ")).itertuples(index=False, name=None)
    assert sorted(map(tuple, inputs.items.select(*ITEMS).collect())) == sorted(expected)
    assert inputs.catalogue.ids.to_pylist() == sorted(ITEMS.item_id)


def test_integer_ids_meet_string_ids(workspace, tmp_path):
    pd.DataFrame({"user_id": [2**53 + 1], "item_id": [7], "rating": [4]}).to_parquet(tmp_path / "r.parquet")
    items = written(tmp_path / "i.jsonl", '{"item_id": 7, "title": 1917, "plot": "War", "genres": ["War", "Drama"]}\n')
    inputs = ingest(workspace, items=items, ratings=tmp_path / "r.parquet")
    assert ratings_of(workspace, inputs) == {("9007199254740993", "7"): 4}
    assert inputs.items.select("title", "genres").first() == ("1917", "War|Drama")
    assert inputs.catalogue.unlisted == 0


@pytest.mark.parametrize(
    ("text", "explicit", "expected"),
    [
        ("userId,movieId,rating,timestamp\nu,a,1,20\nu,a,5,10\nu,b,2,\nu,b,3,5\n", True, {"a": 1, "b": 3}),
        ("user_id,item_id,rating,timestamp\nu,a,1,2021-01-01\nu,a,5,2020-12-31 23:00:00\n", True, {"a": 1}),
        ("user_id,item_id,rating\nu,a,5\nu,b,2\nu,a,1\nu,a,3.5\n", True, {"a": 3.5, "b": 2}),
        ("user_id,item_id\nu,a\nu,a\n\nu,b\n", False, {"a": 1, "b": 1}),
        ('user_id,item_id,rating,review\nu,a,4,"fine\nv,b,1,really"\n', True, {"a": 4}),
    ],
)
def test_a_repeated_rating_keeps_the_latest(workspace, tmp_path, text, explicit, expected):
    inputs = ingest(workspace, ratings=written(tmp_path / "r.csv", text))
    assert ratings_of(workspace, inputs) == {("u", item): value for item, value in expected.items()}
    assert inputs.ratings.explicit == explicit


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("items.csv", "item_id,title\n1,A\n", "has no plot column"),
        ("items.csv", "item_id,title,plot,Plot\n1,A,b,c\n", "more than one plot"),
        ("items.csv", "item_id,title,plot\n1,A,a\n1,B,b\n", "line 3: item_id '1' is on more than one row"),
        ("items.csv", "item_id,title,plot\n1,A,a, and more\n", "line 2: .*wrong number of fields: 1,A,a, and more"),
        ("items.csv", 'item_id,title,plot\n1,A,"open\n2,B,b\n', "line 2: .*never closed"),
        ("items.csv", 'item_id,title,plot\n1,A,"open\n2,B,"b\n', "stray quote"),
        ("items.csv", 'item_id,title,plot\n1,"Crocodile" Dundee,a\n', "line 2: .*stray quote"),
        ("items.csv", "item_id,title,plot\n1,CafÃ©,a\n2,Amélie,a\n", "line 3: is not utf-8"),
        ("items.csv", "item_id,title,overview,synopsis\n1,A,a,b\n", "'overview' and 'synopsis'; set columns.plot"),
        ("items.csv", "1,Up,A house\n", "line 1: has no header"),
        pytest.param("items.csv", "x" * 300_000, "first line .* is longer", id="long line"),
        pytest.param("items.csv", "item_id,title,plot" + ",x" * 2000 + "\n", "more than 2,000 columns", id="wide"),
        pytest.param("items.csv", "item_id,title,plot\n1,A," + "a " * 500_001, "line 2: a plot is longer", id="long"),
        ("items.csv", "", "is empty"),
        ("items.csv", "item_id,title,plot\n", "has no rows"),
        ("items.xlsx", "PK", "save the sheet as CSV"),
        ("items.parquet", "not parquet", "items.parquet"),
        ("items.csv.gz", "not gzip", "items.csv.gz"),
        ("items.json", '[\n{"item_id": 1,\n"title": "A"}\n]', "not JSON Lines"),
        ("items.jsonl", '{"item_id": 1, "title": "A", "plot": "a"}\n{"item_id": 2, "ti\n', "broken"),
        ("ratings.csv", "user_id,item_id,rating\n", "has no rows"),
        ("ratings.csv", "user_id,item_id,rating\n,,\n", "has no rows"),
        ("ratings.csv", "user_id,item_id,rating\n1,1,4\n1,2,good\n", "line 3: .*not a number: good"),
        ("ratings.csv", "user_id,item_id,rating\n1,1,NaN\n1,2,inf\n", "not a number.*2 of 2 rows"),
        ("ratings.csv", "user_id,item_id,rating\n1,1,\n", "no rating"),
        ("ratings.csv", "user_id,item_id,rating\n,1,3\n", "no user_id"),
        ("ratings.csv", "user_id,item_id,timestamp\n1,1,01/02/2020\n", "line 2: 01/02/2020 has its day or its month"),
        ("ratings.csv", "user_id,item_id,timestamp\n1,1,13/02/2020\n1,2,02/13/2020\n", "its day or its month"),
        ("ratings.csv", "user_id,item_id,timestamp\n1,1,May 2020\n", "nor a date: May 2020"),
        ("ratings.csv", "user_id,item_id,rating\n1.23457E+15,1,3\n", "line 2: .*spreadsheet has rounded"),
        ("ratings.csv", 'user_id,item_id,plays\n1,1,7\n1,2,"1,234"\n', "line 3: 1,234 .*thousands"),
        ("ratings.csv", "1,1,881250949\n", "has no header"),
    ],
)
def test_bad_input_is_refused_in_one_line_that_names_the_cause(workspace, tmp_path, name, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        ingest(workspace, **{name.split(".")[0]: written(tmp_path / name, text, "latin-1")})
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "path", ["/nowhere/items.csv", "/nowhere/*.csv", "table:no_such", "nosuchscheme://x/items.csv"]
)
def test_a_missing_input_is_named(workspace, path):
    with pytest.raises(InputError) as refusal:
        ingest(workspace, items=path)
    assert path in str(refusal.value)


def test_fractional_ids_are_refused(workspace, tmp_path):
    pd.DataFrame({"user_id": [1.0, 1.5], "item_id": 7}).to_parquet(tmp_path / "r.parquet")
    with pytest.raises(InputError, match=r"1\.5 is no user_id"):
        ingest(workspace, ratings=tmp_path / "r.parquet")


def test_quotes_can_be_ordinary_characters(workspace, tmp_path):
    path = written(tmp_path / "items.tsv", 'item_id\ttitle\tplot\n1\t"Crocodile" Dundee\t"A hunter\n')
    inputs = ingest(workspace, items={"path": str(path), "quoted": False})
    assert inputs.items.select("title", "plot").first() == ('"Crocodile" Dundee', '"A hunter')


@pytest.mark.parametrize(
    ("items", "ratings", "rows"),
    [
        ("ml-100k/u.item", "ml-100k/u.data", (1682, 100_000)),
        ("ml-1m/movies.dat", "ml-1m/ratings.dat", (3883, 1_000_209)),
    ],
)
def test_movielens_files_load_as_they_are(workspace, data, items, ratings, rows):
    inputs = ingest(workspace, items=data / items, ratings=data / ratings)
    assert (len(inputs.catalogue.ids), inputs.catalogue.rating_count) == rows
    assert inputs.items.where("item_id = '1'").select("year", "genres").first() == (1995, "Animation|Children's|Comedy")
    assert inputs.items.where("title LIKE 'Misérables%'").count()


@pytest.mark.parametrize(("header", "item_id"), [('"title", item_id, plot', "007"), ("title,item_id,plot", " 007")])
def test_a_space_after_a_comma_is_part_of_an_id_unless_the_header_has_them_too(workspace, tmp_path, header, item_id):
    (tmp_path / "items.csv").write_text(f"{header}\nUp, 007, A house\n")
    assert ingest(workspace, items=tmp_path / "items.csv").catalogue.ids.to_pylist() == [item_id]
