"""The examples in conf/schedulers, with this machine's paths put in. Each one's command publishes a real release."""

import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml
from kubernetes_validate import utils

import faults
from plotrec.query.release import LiveRelease
from support import ROOT

BIN = Path(sys.executable).parent
YESTERDAY = f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%d}"
ENVIRONMENT = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}


@pytest.fixture
def example(tmp_path):
    ratings = faults.inputs(tmp_path, 0)["ratings"]
    lines = [f'out = "{tmp_path}/out"', 'model = "popularity"', "vectors.spaces = []", f'ratings.path = "{ratings}"']
    (tmp_path / "nightly.toml").write_text("\n".join(lines))

    def read(name):
        text = (ROOT / "conf/schedulers" / name).read_text()
        return text.replace("/etc/plotrec", str(tmp_path)).replace("/opt/plotrec/.venv/bin", str(BIN))

    return read


def published_for(tmp_path):
    return LiveRelease(tmp_path / "out").settings["date"]


def test_cron(example, tmp_path):
    command = example("crontab").splitlines()[-1].split(None, 5)[5].replace(r"\%", "%")
    assert subprocess.check_output(command, shell=True, env=ENVIRONMENT) == b""
    assert published_for(tmp_path) == YESTERDAY


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd(example, tmp_path):
    for name in ("plotrec.service", "plotrec.timer"):
        (tmp_path / name).write_text(example(name))
    result = subprocess.run(["systemd-analyze", "verify", *tmp_path.glob("plotrec.*")], capture_output=True, text=True)
    assert (result.returncode, "plotrec" in result.stderr) == (0, False), result.stderr
    command = example("plotrec.service").partition("ExecStart=")[2].splitlines()[0]
    subprocess.run(command.replace("$$", "$").replace("%%", "%"), shell=True, check=True)
    assert published_for(tmp_path) == YESTERDAY


def test_kubernetes(example, tmp_path):
    job = yaml.safe_load(example("cronjob.yaml"))
    utils.validate(job, utils.latest_version(), strict=True)
    (container,) = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    subprocess.run(container["command"], check=True, env=ENVIRONMENT)
    assert published_for(tmp_path) == YESTERDAY


def test_airflow(example, tmp_path):
    """In an environment of its own, as its pins would clash with plotrec's."""
    if not (airflow := ROOT / "build/airflow/bin/airflow").exists():
        subprocess.run([sys.executable, "-m", "venv", airflow.parents[1]], check=True)
        subprocess.run([airflow.with_name("pip"), "install", "--quiet", "apache-airflow>=3,<4"], check=True)
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/nightly.py").write_text(example("airflow_dag.py"))
    environment = ENVIRONMENT | {"AIRFLOW_HOME": str(tmp_path), "AIRFLOW__CORE__LOAD_EXAMPLES": "false"}
    for command in ("db migrate", "dags test plotrec 2027-01-02T03:00:00"):
        subprocess.run([airflow, *command.split()], check=True, env=environment)
    assert published_for(tmp_path) == "2027-01-02"
