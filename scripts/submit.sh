#!/usr/bin/env bash
# Run the job under spark-submit:
#   scripts/submit.sh [SPARK OPTIONS] -- [CONFIG.toml] [plotrec run OPTIONS]
# docs/clusters.md describes PLOTREC_ENV, PYSPARK_PYTHON, SPARK_SUBMIT, PLOTREC_JARS and PLOTREC_LOG.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${PLOTREC_VENV:-$root/.venv}
[[ -d $venv ]] && PATH=$venv/bin:$PATH
[[ -d $venv/java ]] && export JAVA_HOME=$venv/java

spark=() jars=() files=() archives=() mode= master= profile= python=${PYSPARK_PYTHON-}
while [[ ${1-} != -- ]]; do
  if (($# == 0)); then
    echo "usage: scripts/submit.sh [SPARK OPTIONS] -- [CONFIG.toml] [plotrec run OPTIONS]" >&2
    exit 2
  fi
  [[ $1 == --*=* ]] && set -- "${1%%=*}" "${1#*=}" "${@:2}"
  # spark-submit keeps only the last --jars, --files and --archives, so the caller's are joined with ours.
  case "$1 ${2-}" in
    "--jars "* | "--conf spark.jars="*) jars+=("${2#spark.jars=}") && shift ;;
    "--files "* | "--conf spark.files="*) files+=("${2#spark.files=}") && shift ;;
    "--archives "* | "--conf spark.archives="*) archives+=("${2#spark.archives=}") && shift ;;
    "--master "* | "--conf spark.master="*) master=${2#spark.master=} && spark+=("$1") ;;
    "--conf spark.pyspark.python="*) python=${2#*=} && spark+=("$1") ;;
    "--properties-file "*) profile=${2-} && spark+=("$1") ;;
    "--deploy-mode client" | "--conf spark.submit.deployMode=client") mode=client && spark+=("$1") ;;
    "--deploy-mode cluster" | "--conf spark.submit.deployMode=cluster") mode=cluster && spark+=("$1") ;;
    *) spark+=("$1") ;;
  esac
  shift
done
shift

# The command line replaces a profile's values, so those that we add to or depend on are read from it.
from_profile() {
  [[ ! -r $profile ]] || sed -nE "s/^[[:space:]]*$1[[:space:]=:]+(.*[^[:space:]])[[:space:]]*$/\\1/p" "$profile" | tail -n 1
}
mode=${mode:-$(from_profile spark.submit.deployMode)}
master=${master:-$(from_profile spark.master)}
python=${python:-$(from_profile spark.pyspark.python)}
((${#jars[@]})) || IFS=, read -ra jars <<<"$(from_profile spark.jars)"
((${#files[@]})) || IFS=, read -ra files <<<"$(from_profile spark.files)"
((${#archives[@]})) || IFS=, read -ra archives <<<"$(from_profile spark.archives)"

environment=${PLOTREC_ENV-}
if [[ -z $environment$python && -f $root/build/environment.tar.gz ]]; then
  # With no master named, a cluster's own spark-submit has one in its defaults.
  [[ ${master:-${SPARK_SUBMIT:-local}} =~ ^local($|[-[]) ]] || environment=$root/build/environment.tar.gz
fi
if [[ $environment ]]; then
  if [[ $environment != *:/* && ! -f $environment ]]; then
    echo "plotrec: no packed environment at $environment: make one with \`make pack\`" >&2
    exit 2
  fi
  archives+=("$environment#environment")
  spark+=(--conf spark.pyspark.python=./environment/bin/python)
  [[ $mode == cluster ]] || spark+=(--conf "spark.pyspark.driver.python=${PYSPARK_DRIVER_PYTHON:-$(command -v python3)}")
fi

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
((${#archives[@]})) && spark+=(--archives "$(IFS=, && echo "${archives[*]}")")
command=("${SPARK_SUBMIT:-spark-submit}" ${spark[@]+"${spark[@]}"} "$root/jobs/run.py" "$@")
[[ $mode == cluster ]] && exec "${command[@]}"

# In client mode the job's lines come out on standard output, and Spark's on standard error.
log=${PLOTREC_LOG:-${XDG_CACHE_HOME:-$HOME/.cache}/plotrec/logs/submit-$(date -u +%Y%m%dT%H%M%SZ)-$$.log}
mkdir -p "$(dirname "$log")"
echo "Spark's own output goes to $log"
exec "${command[@]}" 2>>"$log"
