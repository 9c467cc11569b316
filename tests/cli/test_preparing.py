import hashlib
import shutil
import threading
import tomllib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from plotrec.cli import checks, download
from plotrec.errors import ClusterError, InputError
from plotrec.pipeline.first_config import first_config
from plotrec.pipeline.loading import load_settings, read_settings
from support import DEMO, plotrec


def test_a_first_config_says_what_is_read_and_each_example_in_it_works(spark, tmp_path):
    (films := tmp_path / 'it\'s "é".csv').write_text("sku;Name;Overview;budget\n1;Up;A house flies.;9\n")
    flags = {"out": "tables", "items.path": str(films), "ratings.path": str(DEMO["ratings"])}
    given = "items.columns.item_id=sku", "spark.hadoop.fs.s3a.secret.key=hunter2", "spark.driver.memory=2g"
    text = first_config(spark, load_settings(None, flags, given))
    assert "title from 'Name'" in text and "Not read: 'budget'" in text and "hunter2" not in text
    (config := tmp_path / "plotrec.toml").write_text(text)
    settings = load_settings(config, {})
    assert (settings.items.path, settings.items.columns) == (str(films), {"item_id": "sku"})
    assert (settings.out[0], settings.ratings.kind, settings.spark) == ("/", "explicit", {"spark.driver.memory": "2g"})
    lines = [
        line.removeprefix("# ")
        if line[2:].partition(" = ")[0].replace(".", "").isidentifier() and " = " in line
        else line
        for line in text.splitlines()
    ]
    config.write_text("\n".join(lines))
    assert (
        load_settings(config, {}).rules.only["year"].start == 1990 and tomllib.loads(config.read_text())["user_lists"]
    )
    assert "already exists" in plotrec("init", config, "--items", films).stderr


def test_the_doctor_names_a_fix_and_stops_before_spark(tmp_path):
    result = plotrec("doctor", "--set", f"cluster.jars={tmp_path}")
    assert result.returncode == 1 and "executors" not in result.stdout
    assert result.stdout.splitlines()[-1].startswith("FIX jars") and "plotrec jars --copy-to" in result.stdout
    assert "unset OPENBLAS_CORETYPE" in plotrec("doctor", env={"OPENBLAS_CORETYPE": "Nehalem", "PATH": ""}).stdout


def test_the_doctor_finds_nothing_wrong_here(spark, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # pytest's own handlers stay
    found = list(checks.findings(read_settings(None, {"out": "."})))
    assert [subject for subject, _, is_fault in found if not is_fault] == [subject for subject, *_ in found]
    assert "with Delta; 2 cores" in found[-1][1]


def test_a_download_is_checked_and_appears_whole_or_not_at_all(tmp_path, monkeypatch):
    (served := tmp_path / "served/ml-100k").mkdir(parents=True)
    (served / "u.data").write_text("1\t2\t3\t881250949\n")
    shutil.make_archive(served, "zip", served.parent, served.name)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        fetch = partial(download.download, parent=tmp_path / "data", mirror=f"http://127.0.0.1:{server.server_port}")
        for name, cause in (("ml-100k", "wrong checksum"), ("ml-1m", "404")):
            with pytest.raises(ClusterError, match=cause):
                fetch(name)
        assert not list((tmp_path / "data").iterdir())
        md5 = hashlib.md5(served.with_suffix(".zip").read_bytes()).hexdigest()
        monkeypatch.setitem(download.SETS, "ml-100k", download.SETS["ml-100k"]._replace(md5=md5))
        assert fetch("ml-100k")[1].read_text() == (served / "u.data").read_text()
        with pytest.raises(InputError, match="already exists"):
            fetch("ml-100k")
        server.shutdown()
