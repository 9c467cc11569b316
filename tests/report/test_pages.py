"""The reports, as a browser shows them."""

import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from plotrec.errors import GateError
from plotrec.query.reports import report
from plotrec.report.layout import laid_out
from support import DEMO, evaluate, plotrec, publish

MARKUP = "</script><img src=x onerror=document.body.remove()> & {{ 7 * 7 }}"
QUICK = "model=implicit_als", "ratings.kind=implicit", "vectors.spaces=['tfidf', 'lda']", "vectors.lda.topics=[4, 8]"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not {"src", "href"} & dict(attributes).keys()

    def handle_data(self, text):
        if self.tags[-1:] not in (["script"], ["style"]):
            self.texts.append(text.strip())


@pytest.fixture(scope="module")
def nights(spark, tmp_path_factory):
    folder, films, ratings = tmp_path_factory.mktemp("nights"), *map(pd.read_csv, DEMO.values())
    films.loc[films.title == "Aliens", ["title", "genres"]] = MARKUP
    films.to_csv(folder / "films.csv", index=False)
    inputs, pages = {"items": folder / "films.csv", "ratings": folder / "ratings.csv"}, []
    for rows in (ratings[100:], pd.concat([ratings, ratings[:1].assign(rating="good")])):
        rows.to_csv(inputs["ratings"], index=False)
        pages.append(Path(publish(spark, folder / "out", *QUICK, **inputs).report))
    ratings[::2].to_csv(inputs["ratings"], index=False)
    with pytest.raises(GateError):
        publish(spark, folder / "out", *QUICK, **inputs)
    return folder / "out", pages[-1]


def test_a_release_is_shown_beside_the_last(nights):
    texts = Page(nights[1].read_text()).texts
    for said in (
        "Published.",
        "Last release",
        "rejected: ratings",
        "+0.9%",
        "recommendations",
        "publish",
        "Topics of lda",
    ):
        assert said in texts
    assert {"ndcg@10 against release (0 is this)", "Mean coherence against topics"} <= set(texts)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_searches_the_films_and_shows_markup_as_text(nights, tmp_path):
    flags = "--headless --disable-gpu --disable-background-networking --no-first-run --dump-dom".split()
    flags += ["--no-sandbox"] * (os.geteuid() == 0)  # as root it will not start otherwise
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", f"{nights[1].as_uri()}#film=ALIEN"]
    page = Page(subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout)
    assert "img" not in page.tags and page.tags.count("circle") >= 200
    assert 1 < page.tags.count("button") < 6
    heading = next(at for at, text in enumerate(page.texts) if re.match(r"Alien.*, with \d+ ratings", text))
    assert {MARKUP, "tfidf", "lda"} <= set(page.texts[heading:])


def test_the_command_gives_the_newest_page_and_keeps_other_files(nights, tmp_path):
    assert plotrec("report", "--out", nights[0], cwd=tmp_path).returncode == 0
    texts = Page((tmp_path / "report.html").read_text()).texts
    assert "Stopped by the quality gate." in texts and any(text.startswith("ratings fell from") for text in texts)
    assert plotrec("report", nights[1].parent.name, "--out", nights[0], cwd=tmp_path).returncode == 0
    assert (tmp_path / "report.html").read_text() == nights[1].read_text()
    (tmp_path / "report.html").write_text("mine")
    assert plotrec("report", "--out", nights[0], cwd=tmp_path).returncode == 2
    assert (tmp_path / "report.html").read_text() == "mine"


def test_an_evaluation_plots_what_it_varies(spark, tmp_path):
    models = ", ".join(f"{{model = 'space_knn', set = {{space = 'lda', neighbours = {count}}}}}" for count in (5, 20))
    metrics = "evaluate.metrics=['rmse', 'precision@5', 'precision@10', 'recall@5', 'recall@10']"
    evaluate(spark, tmp_path, f"evaluate.models=[{models}]", metrics, QUICK[-1], **DEMO)
    plots = {"rmse against neighbours", "precision against list length", "recall against list length"}
    assert plots | {"Mean coherence against topics"} <= set(Page(report(str(tmp_path), None)[1].decode()).texts)


def test_the_map_keeps_groups_apart():
    groups = np.arange(120) % 4
    places = laid_out((groups == groups[:, None]) + np.random.default_rng(0).random((120, 120)))
    nearest = np.argsort(np.square(places - places[:, None]).sum(axis=2), axis=1)[:, 1]
    assert (groups[nearest] == groups).all() and ((places >= 0) & (places <= 1)).all()
    assert np.isfinite(laid_out(np.ones((1, 1)))).all()
