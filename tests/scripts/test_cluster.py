import subprocess

import pytest

from plotrec.spark.java import java_home
from standalone import listening, running_cluster

cluster = pytest.fixture(running_cluster, scope="module", name="cluster")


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
