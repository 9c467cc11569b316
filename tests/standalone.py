"""A real standalone cluster, whose workers have only what scripts/submit.sh ships to them."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress

import psutil

from plotrec.spark.java import java_home
from support import ROOT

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


def running_cluster(tmp_path_factory):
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
