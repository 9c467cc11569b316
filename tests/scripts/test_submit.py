import os
import subprocess
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import psutil

from plotrec.store.tables import RESULT_TABLES
from support import DEMO, ROOT, content, publish, read

SUBMIT = ROOT / "scripts/submit.sh"
# Long enough to be caught in the middle.
SETTINGS = ["cluster.shards=2", "vectors.word2vec.epochs=1500"]


def training_executor(submitted):
    """An executor whose Python worker has joined the ring: it holds a connection to the driver's Python process."""
    family = submitted.children(recursive=True)
    drivers = [process for process in family if any("jobs/run.py" in word for word in process.cmdline()[:2])]
    ports = {link.laddr.port for driver in drivers for link in driver.net_connections() if link.status == "LISTEN"}
    for executor in family:
        if any(word.endswith("CoarseGrainedExecutorBackend") for word in executor.cmdline()):
            for worker in executor.children(recursive=True):
                if any(link.raddr and link.raddr.port in ports for link in worker.net_connections()):
                    return executor
    return None


def test_a_cluster_that_loses_an_executor_in_mid_training_publishes_the_same_tables(spark, tmp_path):
    command = [SUBMIT, "--master", "local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false"]
    command += ["--conf", f"spark.hadoop.fs.viewfs.mounttable.test.link./shared={(tmp_path / 'shared').as_uri()}"]
    command += ["--", "--items", DEMO["items"], "--ratings", DEMO["ratings"], "--out", tmp_path / "cluster"]
    command += [f"--set={setting}" for setting in [*SETTINGS, "cluster.work=viewfs://test/shared/work"]]
    (tmp_path / "shared").mkdir()
    environment = os.environ | {"PLOTREC_LOG": str(tmp_path / "spark.log"), "SPARK_LOCAL_IP": "127.0.0.1"}
    job = psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, cwd=tmp_path)
    try:
        assert any("vectors.word2vec: started" in line for line in job.stdout), (tmp_path / "spark.log").read_text()
        executor = None
        while not executor:
            assert job.poll() is None
            time.sleep(0.1)
            with suppress(psutil.Error):  # helper processes come and go
                executor = training_executor(job)
        time.sleep(2)
        assert list((tmp_path / "shared/work").iterdir())
        executor.kill()
        output = job.communicate(timeout=600)[0]
    finally:
        if job.poll() is None:
            for process in [*job.children(recursive=True), job]:
                process.kill()
    assert job.returncode == 0, output
    assert "training stopped because" in output
    assert not list((tmp_path / "shared/work").iterdir())

    publish(spark, tmp_path / "local", *SETTINGS, **DEMO)
    for table in RESULT_TABLES:
        pd.testing.assert_frame_equal(content(tmp_path / "cluster", table), content(tmp_path / "local", table))
    assert np.all(read(tmp_path / "cluster", "runs").status == "published")


def test_bad_settings_keep_their_exit_status_and_message(tmp_path):
    environment = os.environ | {"PLOTREC_LOG": str(tmp_path / "spark.log")}
    result = subprocess.run(
        [SUBMIT, "--", "--out", "o", "--set", "colour=1"], capture_output=True, text=True, env=environment
    )
    assert result.returncode == 2
    assert "unknown setting colour" in result.stdout


def test_cluster_mode_ships_the_config_and_joins_the_callers_jars_with_ours(tmp_path):
    (tmp_path / "delta.jar").touch()
    environment = os.environ | {"SPARK_SUBMIT": "echo", "PLOTREC_JARS": str(tmp_path)}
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
