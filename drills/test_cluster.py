"""A job on a standalone cluster whose executors are killed."""

import re
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import pandas as pd
import psutil
import pytest

from plotrec.store.tables import RESULT_TABLES
from standalone import listening, running_cluster
from support import DEMO, ROOT, content, publish, read

cluster = pytest.fixture(running_cluster, scope="module", name="cluster")
# Long enough to be caught in the middle.
SETTINGS = ["vectors.word2vec.epochs=1500", "cluster.shards=2"]


def training(cluster, job):
    """An executor and its Python worker, once that has joined the ring by connecting to the driver's Python."""
    while job.poll() is None:
        time.sleep(0.1)
        with suppress(psutil.Error):  # helper processes come and go
            ports = {address.port for address in listening(job.children())}
            for executor in cluster.executors():
                for worker in executor.children(recursive=True):
                    if any(link.raddr and link.raddr.port in ports for link in worker.net_connections()):
                        return executor, worker
    pytest.fail("no training was seen")


def kill_in_mid_task(cluster):
    """Hold every Python worker still, and kill an executor whose task then cannot end. False if there was none."""
    held = {executor: executor.children(recursive=True) for executor in cluster.executors()}
    for worker in (workers := [worker for own in held.values() for worker in own]):
        with suppress(psutil.NoSuchProcess):
            worker.suspend()
    try:
        for _ in range(50):
            time.sleep(0.1)
            for executor in filter(held.get, held):
                events = re.findall(r"(Running|Finished|killed) task", Path(executor.cwd(), "stderr").read_text())
                if events[-1:] == ["Running"]:  # one that replaces a lost executor may still be unpacking
                    executor.kill()
                    return True
        return False
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.resume()


def assert_isolated(cluster, job, worker):
    assert str(ROOT) not in str(worker.environ())
    assert not [part.path for part in worker.memory_maps() if part.path.startswith(f"{sys.prefix}/")]
    assert not any(any(Path(f"/proc/{worker.pid}/root{path}").glob("*")) for path in cluster.hidden)
    for address in listening([*cluster.nodes(), *cluster.executors(), job, *job.children()]):
        assert ip_address(address.ip.removeprefix("::ffff:")).is_loopback


def test_workers_without_our_packages_publish_the_same_tables_though_executors_die(spark, cluster, tmp_path):
    publish(spark, tmp_path / "local", *SETTINGS, **DEMO)
    archive, log = cluster.private / "environment.tar.gz", tmp_path / "spark.log"
    subprocess.run([sys.executable, ROOT / "scripts/pack_environment.py", archive, "--compression=0"], check=True)
    (tmp_path / "shared").mkdir()
    command = [ROOT / "scripts/submit.sh", *cluster.options]
    command += ["--conf", f"spark.hadoop.fs.viewfs.mounttable.test.link./shared={(tmp_path / 'shared').as_uri()}"]
    command += [
        "--",
        "--out",
        tmp_path / "cluster",
        *(f"--{name}={shutil.copy(DEMO[name], tmp_path)}" for name in DEMO),
    ]
    command += [f"--set={setting}" for setting in [*SETTINGS, "cluster.work=viewfs://test/shared/work"]]
    environment = cluster.environment | {"PLOTREC_LOG": str(log), "PLOTREC_ENV": str(archive)}
    job = psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, cwd=cluster.private)
    output, killed_in_search = "", False
    try:
        for line in job.stdout:
            output += line
            if "vectors.word2vec: started" in line:
                executor, worker = training(cluster, job)
                time.sleep(1)
                worker.suspend()  # training must not end while we look
                assert_isolated(cluster, job, worker)
                assert list((tmp_path / "shared/work").iterdir())
                executor.kill()
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
            elif re.search(r"neighbours\.\w+: started", line) and not killed_in_search:
                killed_in_search = kill_in_mid_task(cluster)
        assert job.wait() == 0, output
    finally:
        if job.poll() is None:
            for process in [*job.children(recursive=True), job]:
                process.kill()
    assert "training stopped because" in output
    assert killed_in_search
    assert len(set(re.findall(r"Lost executor (\d+)", log.read_text()))) == 2
    assert not list((tmp_path / "shared/work").iterdir())
    for table in RESULT_TABLES:
        pd.testing.assert_frame_equal(content(tmp_path / "cluster", table), content(tmp_path / "local", table))
    assert list(read(tmp_path / "cluster", "runs").status) == ["published"]

    with tarfile.open(archive) as packed:
        shipped = {Path(name).name for name in packed.getnames()}
    used = {file.name for file in cluster.folder.glob("worker-*/.cache/plotrec/kernels/*.nbc")}
    assert used and used <= shipped, "an executor had to compile"
