#!/usr/bin/env bash
# Google Dataproc. It follows Dataproc's documentation, and has not been run.
# Create the cluster with --optional-components=DELTA, and pack on a machine with its system and Python minor version.
set -euo pipefail
: "${CLUSTER:?}" "${REGION:?}" "${BUCKET:?}"
make pack
gcloud storage cp build/environment.tar.gz "gs://$BUCKET/plotrec/"
gcloud dataproc jobs submit pyspark jobs/run.py --cluster "$CLUSTER" --region "$REGION" \
  --files conf/nightly.toml --archives "gs://$BUCKET/plotrec/environment.tar.gz#environment" \
  --properties spark.submit.deployMode=cluster,spark.pyspark.python=./environment/bin/python,spark.executor.memoryOverhead=9g \
  -- nightly.toml --out "gs://$BUCKET/tables" --date "$(date -u -d yesterday +%F)"
