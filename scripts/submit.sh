#!/usr/bin/env bash
# Run the job under spark-submit:
#   scripts/submit.sh [SPARK OPTIONS] -- [CONFIG.toml] [plotrec run OPTIONS]
# docs/clusters.md describes PYSPARK_PYTHON, SPARK_SUBMIT, PLOTREC_JARS and PLOTREC_LOG.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
[[ -d $root/.venv ]] && PATH=$root/.venv/bin:$PATH
[[ -d $root/.venv/java ]] && export JAVA_HOME=$root/.venv/java

spark=() jars=() files=() mode=client
while [[ ${1-} != -- ]]; do
  if (($# == 0)); then
    echo "usage: scripts/submit.sh [SPARK OPTIONS] -- [CONFIG.toml] [plotrec run OPTIONS]" >&2
    exit 2
  fi
  [[ $1 == --*=* ]] && set -- "${1%%=*}" "${1#*=}" "${@:2}"
  # spark-submit keeps only the last --jars and --files, so the caller's are joined with ours.
  case "$1 ${2-}" in
    "--jars "* | "--conf spark.jars="*) jars+=("${2#spark.jars=}") && shift ;;
    "--files "* | "--conf spark.files="*) files+=("${2#spark.files=}") && shift ;;
    "--deploy-mode cluster" | "--conf spark.submit.deployMode=cluster") mode=cluster && spark+=("$1") ;;
    *) spark+=("$1") ;;
  esac
  shift
done
shift

if [[ $mode == cluster ]]; then
  # The driver starts on another machine, and finds a shipped file in its working folder.
  if [[ ${1-} == *.toml ]]; then
    files+=("$1")
    set -- "$(basename "$1")" "${@:2}"
  fi
else
  export PYSPARK_PYTHON=${PYSPARK_PYTHON:-$(command -v python3)}
fi
[[ ${PLOTREC_JARS-} == provided ]] || jars+=("$(plotrec jars)")
((${#jars[@]})) && spark+=(--jars "$(IFS=, && echo "${jars[*]}")")
((${#files[@]})) && spark+=(--files "$(IFS=, && echo "${files[*]}")")
command=("${SPARK_SUBMIT:-spark-submit}" ${spark[@]+"${spark[@]}"} "$root/jobs/run.py" "$@")
[[ $mode == cluster ]] && exec "${command[@]}"

# In client mode the job's lines come out on standard output, and Spark's on standard error.
log=${PLOTREC_LOG:-${XDG_CACHE_HOME:-$HOME/.cache}/plotrec/logs/submit-$(date -u +%Y%m%dT%H%M%SZ)-$$.log}
mkdir -p "$(dirname "$log")"
echo "Spark's own output goes to $log"
exec "${command[@]}" 2>>"$log"
