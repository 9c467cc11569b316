#!/usr/bin/env bash
# Run a command in an environment like that of an older cluster, with its Spark, Delta, Python and Java:
#   scripts/with_spark.sh 3.5 plotrec demo
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
case ${1-} in
  3.5) python=3.11 packages=(pyspark==3.5.10 delta-spark==3.3.3 spark-nlp==5.5.3 'pandas<3') ;;
  4.0) python=3.12 packages=(pyspark==4.0.1 delta-spark==4.4.1 'pandas<3') ;;
  *) echo "usage: scripts/with_spark.sh 3.5|4.0 COMMAND..." >&2 && exit 2 ;;
esac
export PLOTREC_VENV=$root/.venv/spark-$1
shift
if [[ ! $PLOTREC_VENV/ready -nt $root/pyproject.toml ]]; then
  PYENV_VERSION=$python "python$python" -m venv "$PLOTREC_VENV"
  "$PLOTREC_VENV/bin/pip" install --quiet --editable "$root" hypothesis pytest "${packages[@]}" >&2
  "$root/scripts/provide_java.sh" "$PLOTREC_VENV" >&2
  touch "$PLOTREC_VENV/ready"
fi
PATH=$PLOTREC_VENV/bin:$PATH exec "$@"
