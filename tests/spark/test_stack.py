from importlib.metadata import version

import pytest

from plotrec.errors import InputError, PlotrecError
from plotrec.spark import java
from plotrec.spark.jars import find_jars, nlp_coordinate
from support import plotrec


def test_a_jars_folder_can_be_filled_and_then_stands_in_for_the_cache(tmp_path, monkeypatch):
    assert plotrec("jars", "--copy-to", tmp_path / "jars").returncode == 0
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    names = [jar.name for jar in find_jars(str(tmp_path / "jars"))]
    assert any("delta-spark" in name for name in names)
    assert not any("nlp" in name or "hadoop-client" in name for name in names)
    assert not (tmp_path / "cache").exists()


def test_an_empty_jars_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=str(tmp_path)):
        find_jars(str(tmp_path))


def test_spark_nlp_would_pick_the_same_jar():
    resolver = pytest.importorskip("sparknlp._maven", reason="install the nlp extra")
    flavours = [{}, {"aarch64": True}, {"apple_silicon": True}]
    assert nlp_coordinate() in [
        resolver.resolve_spark_nlp_coordinate(version("pyspark"), version("spark-nlp"), **kind) for kind in flavours
    ]


def test_an_old_java_is_passed_over_and_the_fix_is_named(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/java").write_text("#!/bin/sh\necho 'openjdk version \"1.8.0_402\"' >&2\n")
    (tmp_path / "bin/java").chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert java.java_home() != tmp_path
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(java, "PRIVATE_HOME", tmp_path / "none")
    with pytest.raises(PlotrecError, match="needs Java 17"):
        java.java_home()
