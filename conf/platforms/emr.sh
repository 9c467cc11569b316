#!/usr/bin/env bash
# Amazon EMR 7 (Spark 3.5), from a checkout on the primary node. It follows EMR's documentation, and has not been run.
# Create the cluster with the classification {"Classification": "delta-defaults", "Properties": {"delta.enabled": "true"}}.
# Every node needs python3.11.
set -euo pipefail
scripts/with_spark.sh 3.5 python scripts/pack_environment.py build/environment.tar.gz
SPARK_SUBMIT=/usr/bin/spark-submit PLOTREC_JARS=provided \
  scripts/with_spark.sh 3.5 scripts/submit.sh --properties-file conf/yarn.conf -- conf/nightly.toml --date "$(date -u -d yesterday +%F)"
