import json
import shutil

import pytest

from plotrec.errors import InputError
from plotrec.query.release import LiveRelease
from plotrec.store import delta, publisher
from plotrec.store.tables import RESULT_TABLES
from support import publish, read


@pytest.fixture
def out(demo, tmp_path):
    return shutil.copytree(demo, tmp_path / "out")


@pytest.mark.parametrize("failing", ["predictions", "releases"])
def test_an_interrupted_publish_is_finished_before_any_input_is_read(spark, out, tmp_path, monkeypatch, failing):
    (tmp_path / "ratings.csv").write_text("user_id,item_id,rating\nu,a,5\nu,b,4\nv,a,5\n")
    (old_run,), commit = read(out, "releases").run_id, publisher.commit

    def commit_until_the_disk_fills(rows, table, *rest):
        if table.name == failing:
            raise OSError("disk full")
        return commit(rows, table, *rest)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk full"):
        patch.setattr(publisher, "commit", commit_until_the_disk_fills)
        patch.setattr(delta, "commit", commit_until_the_disk_fills)
        publish(spark, out, "gate.accept=true", ratings=tmp_path / "ratings.csv")
    for table in RESULT_TABLES:
        assert read(out, table).run_id.nunique() == 1
        assert LiveRelease(str(out)).read(table, "DISTINCT run_id")["run_id"].to_pylist() == [old_run]

    with pytest.raises(InputError, match="no such file"):
        publish(spark, out, ratings=tmp_path / "late.csv")
    releases, runs = read(out, "releases").sort_values("published_at"), read(out, "runs").sort_values("started_at")
    assert list(releases.run_id) == list(runs.run_id[:2])
    for table, version in releases.table_versions.iloc[-1]:
        expected = set() if table == "neighbour_reasons" else {releases.run_id.iloc[-1]}  # there are no plots now
        assert set(read(out, table).run_id) == set(read(out, table, version).run_id) == expected
    assert runs[["status", "retry_may_help"]].values.tolist() == [
        ["published", False],
        ["failed", True],
        ["failed", True],
    ]
    assert "late.csv" in runs.reason.iloc[-1]


def test_a_publish_that_stopped_after_its_last_commit_is_not_repeated(spark, out):
    (out / "_plotrec/publishing").write_text(read(out, "releases").run_id[0])
    (out / "_plotrec/publishing-1").write_text(f"{read(out, 'releases').run_id[0]}\n0\n")
    with pytest.raises(InputError, match="no such file"):
        publish(spark, out, ratings=out / "late.csv")
    assert len(read(out, "releases")) == 1
    assert not list(out.glob("_plotrec/publishing*"))


def test_a_table_that_plotrec_did_not_write_is_never_overwritten(spark, out):
    shutil.rmtree(out / "_plotrec")
    with pytest.raises(InputError, match="did not write"):
        publish(spark, out, items=out / "items")
    assert not (out / "_plotrec").exists()


def test_a_folder_called_rejected_is_not_taken_over(spark, out):
    (out / "rejected").mkdir()
    with pytest.raises(InputError, match="already has 'rejected'"):
        publish(spark, out, items=out / "items")


def test_a_newer_format_is_refused(spark, out):
    (out / "_plotrec/.format.json.crc").unlink(missing_ok=True)
    (out / "_plotrec/format.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        publish(spark, out, items=out / "items")
