import json
import runpy
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from plotrec.cli import running
from plotrec.cli.app import app
from plotrec.errors import InputError
from plotrec.pipeline.dry_run import dry_run
from plotrec.pipeline.durations import Counts
from plotrec.pipeline.estimate import estimate
from plotrec.pipeline.loading import load_settings
from plotrec.progress import Progress
from plotrec.store.tables import RESULT_TABLES
from support import DEMO, ROOT, read

LARGE = Counts(
    cores=8, items=10**6, plots=10**6, text_bytes=10**9, ratings=10**8, users=10**6, rated_items=10**5,
    candidates=10**6, lists=10**6,
)  # fmt: skip


def settings(*assignments, **flags):
    paths = {f"{name}.path": str(path) for name, path in DEMO.items()}
    return load_settings(None, {"out": "out"} | paths | flags, assignments)


def test_a_dry_run_foretells_the_tables_and_stages_and_writes_only_its_summary(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(running.signal, "signal", lambda *_: None)  # pytest's own handlers stay
    flags = DEMO | {"out": tmp_path / "out", "summary": tmp_path / "summary.json"}
    result = CliRunner().invoke(app, ["run", "--dry-run", *(f"--{name}={path}" for name, path in flags.items())])
    assert result.exit_code == 0, result.exception
    assert [path.name for path in tmp_path.iterdir()] == ["summary.json"]
    summary, real = (json.loads((folder / "summary.json").read_text()) for folder in (tmp_path, demo.parent))
    assert (summary["status"], list(summary["stages"])) == ("estimated", ["ingest"])
    assert summary["estimate"]["rows"] == {table: len(read(demo, table)) for table in RESULT_TABLES}
    assert summary["estimate"]["core_hours"].keys() == real["stages"].keys()
    assert ["recommendations", "20,000"] in [line.split() for line in result.stdout.splitlines()]


def test_a_dry_run_counts_the_audience_and_refuses_what_a_run_would(spark, tmp_path):
    (tmp_path / "ratings.csv").write_text("user_id,item_id,timestamp\nold,a,0\nnew,b,864000\nother,c,864000\n")
    (tmp_path / "users.csv").write_text("user_id\nold\nnew\nstranger\nstranger\n")
    flags = {f"{name}.path": str(tmp_path / f"{name}.csv") for name in ("ratings", "users")}
    given = settings("users.active_within_days=9", **flags, **{"items.path": None, "out": str(tmp_path / "out")})
    rows = dry_run(spark, given, "run", Progress()).rows
    assert (rows["recommendations"], rows["predictions"]) == (2 * 3, 0)

    (tmp_path / "ratings.csv").write_text("user_id,item_id,timestamp\n,a,0\n")
    with pytest.raises(InputError, match="a row has no user_id"):
        dry_run(spark, given, "run", Progress())
    assert not (tmp_path / "out").exists()


def test_only_exhaustive_search_grows_faster_than_the_input():
    doubled = replace(LARGE, **{name: 2 * count for name, count in vars(LARGE).items() if count and count > 8})
    before, after = (estimate(counts, settings()).core_hours for counts in (LARGE, doubled))
    quicker = {stage for stage in before if after[stage] > 2 * before[stage]}
    assert quicker == {"recommend", *(f"neighbours.{space}" for space in ("word2vec", "lda", "als", "hybrid"))}


def test_users_take_memory_on_the_executors_and_none_on_the_driver():
    usual, crowded = (estimate(counts, settings()) for counts in (LARGE, replace(LARGE, users=10**8)))
    assert crowded.driver_gib == usual.driver_gib
    assert crowded.core_gib > estimate(replace(LARGE, users=10**8, cores=64), settings()).core_gib > usual.core_gib


def test_a_method_whose_cost_was_not_measured_gets_no_figure():
    hours = estimate(LARGE, settings("model=item_knn", 'vectors.spaces=["btm", "tfidf"]')).core_hours
    unknown = {stage for stage, own in hours.items() if own is None}
    assert unknown == {"vectors.btm", "neighbours.tfidf", "train", "recommend", "predict"}


def test_the_sizing_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts/sizing_page.py"))
    assert script["PAGE"].read_text() == script["page"](), "run make docs"
