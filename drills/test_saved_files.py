"""Real data, saved by a real spreadsheet or in another encoding, gives the rows of a clean file."""

import os
import shutil
import subprocess

import pandas as pd
import pytest

from support import DEMO, ingest

# A locale, and LibreOffice's numbers for the delimiter, the quote and the encoding.
SAVED_AS = {"de_DE": "59,34,1", "en_US": "44,34,76", "fr_FR": "9,34,65535"}


def fingerprint(workspace, name, path):
    verdict = ingest(workspace, **{name: path}, **{"ratings": DEMO["ratings"]} if name == "links" else {}).verdicts[
        name
    ]
    assert not verdict.rejected_rows
    return verdict.fingerprint


def films(data, folder, encoding):
    rows = pd.read_csv(data / folder / "plots.csv.gz", dtype=str)[["item_id", "title", "plot"]].dropna()
    text = rows.title + rows["plot"]
    return rows[text.str.encode(encoding, "replace").str.decode(encoding) == text]


@pytest.fixture(scope="module")
def sheets(data, yardstick, tmp_path_factory):
    """Clean files, and workbooks made from them."""
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice Calc")
    folder, ratings = tmp_path_factory.mktemp("sheets"), yardstick.read_ratings(data / "ml-100k/u.data")[:20_000]
    links = pd.read_csv(data / "ciaodvd/trusts.txt", names=["user_id", "friend_id", "weight"])
    tables = {
        "items": films(data, "filmaffinity-es", "cp1252"),
        "ratings": ratings.assign(rating=ratings.rating - 0.5, timestamp=pd.to_datetime(ratings.timestamp, unit="s")),
        "links": links.assign(weight=(1 + links.index % 4) / 4),
    }
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
        as_text = "2/2" if name == "items" else ""  # or the spreadsheet would take some titles for numbers
        convert(folder, "en_US", "xlsx", folder, f"--infilter=CSV:44,34,76,1,{as_text},1033,false,true", f"{name}.csv")
    return folder


def convert(folder, locale, form, out, *arguments):
    command = ["soffice", f"-env:UserInstallation={(folder / locale).as_uri()}", "--headless", "--convert-to", form]
    environment = os.environ | {"LC_ALL": f"{locale}.UTF-8"}
    subprocess.run([*command, "--outdir", out, *arguments], cwd=folder, env=environment, check=True)


@pytest.mark.parametrize("locale", SAVED_AS)
def test_saved_by_a_spreadsheet(workspace, sheets, tmp_path, locale):
    names = ["items", "ratings", "links"]
    convert(
        sheets,
        locale,
        f"csv:Text - txt - csv (StarCalc):{SAVED_AS[locale]}",
        tmp_path,
        *(f"{own}.xlsx" for own in names),
    )
    assert (b"0,25" in (tmp_path / "links.csv").read_bytes().replace(b"\0", b"")) or locale == "en_US"
    for name in names:
        assert fingerprint(workspace, name, tmp_path / f"{name}.csv") == fingerprint(
            workspace, name, sheets / f"{name}.csv"
        )


@pytest.mark.parametrize(
    ("folder", "encoding"),
    [
        ("films-ru", "cp1251"),
        ("douban-zh", "gbk"),
        ("ml-1m", "latin-1"),
        ("ml-100k", "utf-16"),
        ("films-ru", "utf-8-sig"),
    ],
)
def test_in_another_encoding(workspace, data, tmp_path, folder, encoding):
    rows = films(data, folder, encoding)
    rows.to_parquet(tmp_path / "clean.parquet")
    rows.to_csv(tmp_path / "saved.csv", sep=";", index=False, encoding=encoding, lineterminator="\r\n")
    assert fingerprint(workspace, "items", tmp_path / "saved.csv") == fingerprint(
        workspace, "items", tmp_path / "clean.parquet"
    )


def test_every_public_file_of_items_loads_whole(workspace, data):
    counts = {path: len(pd.read_csv(path)) for path in data.glob("*/plots*.csv.gz")}
    counts |= {data / "ml-100k/u.item": 1682, data / "ml-1m/movies.dat": 3883, data / "plots-en": 400_415}
    assert {path: ingest(workspace, items=path).rows["items"] for path in counts} == counts
