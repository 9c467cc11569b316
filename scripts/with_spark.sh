#!/usr/bin/env bash
# Run a command with another line of Spark in front of the one in .venv:
#   scripts/with_spark.sh 3.5 plotrec demo
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
case ${1-} in
  3.5) packages=(pyspark==3.5.10 delta-spark==3.3.3 spark-nlp==5.5.3) ;;
  4.0) packages=(pyspark==4.0.1) ;;
  *) echo "usage: scripts/with_spark.sh 3.5|4.0 COMMAND..." >&2 && exit 2 ;;
esac
folder=$root/.venv/spark-$1
shift
export PATH=$root/.venv/bin:$PATH
if [[ ! -d $folder ]]; then
  rm -rf "$folder.part"
  pip install --quiet --no-deps --target "$folder.part" "${packages[@]}" >&2
  mv "$folder.part" "$folder"
fi
export PYTHONPATH=$folder${PYTHONPATH:+:$PYTHONPATH} SPARK_HOME=$folder/pyspark
exec "$@"
