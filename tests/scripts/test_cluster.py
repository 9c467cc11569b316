"""A real standalone cluster, whose workers have only what scripts/submit.sh ships to them."""

import os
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

from plotrec.spark.java import java_home
from plotrec.store.tables import RESULT_TABLES
from support import DEMO, ROOT, content, publish, read

# Long enough to be caught in the middle.
SETTINGS = ["vectors.word2vec.epochs=1500", "cluster.shards=2"]
QUICK_JAVA = "-XX:TieredStopAtLevel=1"


class Cluster:
    def __init__(self, folder):
        self.folder, self.private, self.hidden = folder, folder / "driver", []
        self.private.mkdir()
        can_hide = subprocess.run("unshare -rm mount -t tmpfs hidden /tmp", shell=True).returncode == 0
        if can_hide and not any(needed.is_relative_to(ROOT) for needed in (java_home(), folder)):
            self.hidden = [self.private, sys.prefix, ROOT]
        self.environment = os.environ | {"TMPDIR": str(self.private), "SPARK_LOCAL_IP": "127.0.0.1"}
        self.environment |= {"SPARK_SUBMIT_OPTS": f"{QUICK_JAVA} -Djava.io.tmpdir={self.private}"}
        self.environment |= {"PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
        self.options = ["--properties-file", folder / "spark.conf", "--conf", f"spark.local.dir={self.private}"]
        self.options += ["--conf", f"spark.executor.extraJavaOptions={QUICK_JAVA}"]

    def control(self, verb, *more):
        return subprocess.run([ROOT / "scripts/cluster.sh", verb, self.folder, *more], env=self.environment).returncode

    def nodes(self):
        return [psutil.Process(int(file.read_text())) for file in self.folder.glob("*/pid")]

    def executors(self):
        return [executor for node in self.nodes() for executor in node.children()]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    assert cluster.control("start", *cluster.hidden) == 0
    processes = cluster.nodes()
    yield cluster
    processes += cluster.executors()
    assert cluster.control("stop") == 0
    shutil.rmtree(cluster.folder)  # several copies of the environment
    with suppress(psutil.NoSuchProcess):
        assert all(left.status() == "zombie" for left in psutil.wait_procs(processes, 1)[1])


def listening(processes):
    return [link.laddr for process in processes for link in process.net_connections() if link.status == "LISTEN"]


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


def test_cores_are_counted_when_dynamic_allocation_starts_with_no_executor(cluster, tmp_path):
    (tmp_path / "count.py").write_text(
        "from pyspark.sql import SparkSession\n"
        "from plotrec.spark.workspace import Workspace\n"
        "print('cores:', Workspace(SparkSession.builder.getOrCreate(), None).cores)\n"
    )
    dynamic = ["--conf=spark.dynamicAllocation.enabled=true", "--conf=spark.dynamicAllocation.initialExecutors=0"]
    environment = cluster.environment | {"JAVA_HOME": str(java_home())}
    command = ["spark-submit", *cluster.options, *dynamic, tmp_path / "count.py"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    assert "cores: 2" in result.stdout, result.stdout + result.stderr


def test_a_running_cluster_is_not_started_again(cluster):
    assert cluster.control("start") == 1
    assert len(listening(cluster.nodes())) == 6  # each node's own port, and its web page
