import os
import shutil
import subprocess

import pytest

from support import ROOT

SUBMIT = ROOT / "scripts/submit.sh"


def test_bad_settings_keep_their_exit_status_and_message(tmp_path):
    environment = os.environ | {"PLOTREC_LOG": str(tmp_path / "spark.log")}
    result = subprocess.run(
        [SUBMIT, "--", "--out", "o", "--set", "colour=1"], capture_output=True, text=True, env=environment
    )
    assert result.returncode == 2
    assert "unknown setting colour" in result.stdout


def test_cluster_mode_ships_the_config_and_joins_the_callers_jars_with_ours(tmp_path):
    (tmp_path / "delta.jar").touch()
    environment = os.environ | {"SPARK_SUBMIT": "echo", "PLOTREC_JARS": str(tmp_path), "PYSPARK_PYTHON": "python3"}
    command = [
        SUBMIT,
        "--deploy-mode=cluster",
        "--jars",
        "mine.jar",
        "--conf",
        "a=b",
        "--",
        "conf/x.toml",
        "--out",
        "o",
    ]
    printed = subprocess.run(command, capture_output=True, text=True, env=environment).stdout
    options = f"--deploy-mode cluster --conf a=b --jars mine.jar,{tmp_path}/delta.jar --files conf/x.toml"
    assert printed == f"{options} {ROOT}/jobs/run.py x.toml --out o\n"


@pytest.fixture
def submitted(tmp_path):
    """What reaches spark-submit from a checkout in which `make pack` has run."""
    for folder in ("scripts", "build"):
        (tmp_path / folder).mkdir()
    (tmp_path / "build/environment.tar.gz").touch()
    script = shutil.copy(SUBMIT, tmp_path / "scripts")
    usual = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "SPARK_SUBMIT": "echo", "PLOTREC_JARS": "provided"}
    return lambda *options, **variables: subprocess.run(
        [script, *options, "--", "conf/x.toml"], capture_output=True, text=True, env=usual | variables
    )


@pytest.mark.parametrize("profile", ["yarn", "kubernetes"])
def test_a_cluster_mode_profile_ships_the_config_and_the_environment(submitted, tmp_path, profile):
    printed = submitted("--properties-file", ROOT / f"conf/{profile}.conf", "--archives", "mine.zip").stdout
    assert f"--files conf/x.toml --archives mine.zip,{tmp_path}/build/environment.tar.gz#environment " in printed
    assert "spark.pyspark.python=./environment/bin/python" in printed
    assert "driver.python" not in printed


def test_a_profiles_own_jars_and_archives_are_kept(submitted, tmp_path):
    (tmp_path / "own.conf").write_text("spark.jars = a.jar,b.jar\nspark.archives c.zip \n# spark.files d\n")
    printed = submitted("--properties-file", tmp_path / "own.conf").stdout
    assert "--jars a.jar,b.jar --archives c.zip," in printed


def test_the_environment_stays_behind_for_a_local_master_or_the_callers_own_python(submitted):
    assert "#environment" in submitted("--master", "yarn").stdout
    for result in (
        submitted("--master", "local[2]"),
        submitted("--master=local-cluster[2,1,1024]"),
        submitted("--master", "yarn", PYSPARK_PYTHON="/opt/python"),
        submitted("--master", "yarn", "--conf", "spark.pyspark.python=/opt/python"),
    ):
        assert result.returncode == 0
        assert "--archives" not in result.stdout


def test_a_missing_environment_is_named(submitted):
    result = submitted(PLOTREC_ENV="absent.tar.gz")
    assert result.returncode == 2
    assert "absent.tar.gz" in result.stderr
