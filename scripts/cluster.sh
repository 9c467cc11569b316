#!/usr/bin/env bash
# A Spark standalone cluster on 127.0.0.1, with one master and two workers:
#   scripts/cluster.sh start DIR [PATH TO HIDE FROM THE WORKERS]...
#   scripts/submit.sh --properties-file DIR/spark.conf -- conf/demo.toml
#   scripts/cluster.sh stop DIR
# WORKER_CORES (1) and WORKER_MEMORY_MB (2048) size each worker. Hiding needs Linux, and the right to use `unshare`.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
[[ -d $root/.venv ]] && PATH=$root/.venv/bin:$PATH
cores=${WORKER_CORES:-1} memory=${WORKER_MEMORY_MB:-2048}
nodes=(master worker-1 worker-2)

fail() { echo "cluster.sh: $1" >&2 && exit "${2:-1}"; }

# A process id from before a restart may be somebody else's by now.
is_running() { [[ -f $dir/$1/pid && $(ps -ww -o args= -p "$(<"$dir/$1/pid")") == *"$dir/$1/spark.conf"* ]]; }

stop() {
  local node groups=()
  for node in "${nodes[@]}"; do
    if is_running "$node"; then groups+=("-$(<"$dir/$node/pid")"); fi
  done
  ((${#groups[@]})) || return 0
  kill -- "${groups[@]}"
  for _ in {1..50}; do
    is_running worker-1 || is_running worker-2 || break
    sleep 0.1
  done
  kill -KILL -- "${groups[@]}" 2>/dev/null || true
}

# Runs in the worker's own mount namespace. Spark is mounted elsewhere first, since it may lie under a hidden path.
hide_and_run='mount --bind "$1" "$SPARK_HOME" && shift &&
  while [ "$1" != -- ]; do mount -t tmpfs hidden "$1" || exit; shift; done && shift && exec "$@"'

launch() {
  local node=$1 class=$2 home=$dir/$1 spark=$spark_home wrapper=() name kept=()
  shift 2
  cp "$dir/spark.conf" "$home/spark.conf"
  if [[ $node != master ]] && ((${#hidden[@]})); then
    local others=("$dir/master" "$dir/worker-$((3 - ${node#worker-}))")
    spark=$home/spark && mkdir -p "$spark"
    wrapper=(unshare --map-root-user --mount sh -c "$hide_and_run" sh "$spark_home" "${hidden[@]}" "${others[@]}" --)
  fi
  # Nothing else is inherited. These decide how sums are rounded, which should be as in a local run.
  for name in ${!OPENBLAS_@} ${!NUMBA_CPU_@}; do kept+=("$name=${!name}"); done
  set -m # a process group of its own, which its executors join
  (cd "$home" && exec env -i PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin LANG=C.UTF-8 HOME="$home" \
    TMPDIR="$home/tmp" JAVA_HOME="$java_home" SPARK_HOME="$spark" SPARK_SCALA_VERSION=2.13 SPARK_LOCAL_IP=127.0.0.1 \
    SPARK_LOCAL_DIRS="$home/local" SPARK_DAEMON_JAVA_OPTS=-XX:TieredStopAtLevel=1 \
    JAVA_TOOL_OPTIONS="-Djava.io.tmpdir=\"$home/tmp\"" ${kept[@]+"${kept[@]}"} ${wrapper[@]+"${wrapper[@]}"} \
    "$spark/bin/spark-class" "org.apache.spark.deploy.$class" --host 127.0.0.1 --port 0 --webui-port 0 \
    --properties-file "$home/spark.conf" "$@") </dev/null >"$home/log" 2>&1 &
  set +m
  echo $! >"$home/pid"
}

await() {
  for _ in {1..1200}; do
    grep -qs "$2" "$dir/$1/log" && return
    kill -0 "$(<"$dir/$1/pid")" 2>/dev/null || break
    sleep 0.1
  done
  fail "$1 did not start: see $dir/$1/log"
}

start() {
  local node path
  for node in "${nodes[@]}"; do
    ! is_running "$node" || fail "a cluster is already running in $dir"
    mkdir -p "$dir/$node"/{local,tmp,work} && rm -f "$dir/$node/log"
  done
  hidden=()
  for path; do
    [[ -d $path ]] || fail "cannot hide $path: it is not a folder" 2
    hidden+=("$(cd "$path" && pwd -P)")
  done
  spark_home=$(python3 -c 'from plotrec.spark.jars import spark_home; print(spark_home())')
  java_home=$(python3 -c 'from plotrec.spark.java import java_home; print(java_home())')

  # The last value of a setting counts. Without the secret, any user of this machine could run code on the workers.
  (umask 077 && cat "$root/conf/standalone.conf" - >"$dir/spark.conf") <<CONF

# For the cluster on 127.0.0.1
spark.authenticate true
spark.authenticate.secret $(python3 -c 'import secrets; print(secrets.token_hex())')
spark.master.rest.enabled false
spark.ui.enabled false
spark.ui.killEnabled false
# Executors with one address would read each other's shuffle files from disk.
spark.shuffle.readHostLocalDisk false
spark.driver.host 127.0.0.1
spark.driver.bindAddress 127.0.0.1
spark.executor.cores $cores
spark.executor.memory ${memory}m
spark.cores.max $((2 * cores))
CONF
  trap stop EXIT
  launch master master.Master
  await master "Starting Spark master at"
  url=$(grep -om1 'spark://127.0.0.1:[0-9]*' "$dir/master/log")
  echo "spark.master $url" >>"$dir/spark.conf"
  for node in "${nodes[@]:1}"; do
    launch "$node" worker.Worker --cores "$cores" --memory "${memory}m" --work-dir "$dir/$node/work" "$url"
  done
  for node in "${nodes[@]:1}"; do await "$node" "Successfully registered"; done
  trap - EXIT
  echo "Started $url: submit with --properties-file $dir/spark.conf"
}

[[ $# -ge 2 && $1 =~ ^(start|stop)$ ]] || fail "usage: cluster.sh start DIR [PATH TO HIDE]... | stop DIR" 2
[[ $1 == start ]] && mkdir -p "$2"
[[ -d $2/master || $1 == start ]] || fail "no cluster was started in $2" 2
dir=$(cd "$2" && pwd -P)
"$1" "${@:3}"
