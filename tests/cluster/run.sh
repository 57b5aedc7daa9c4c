#!/usr/bin/env bash
# Starts a Slurm of two nodes, and runs recipes.bats on it. Usage: run.sh BUILD_FOLDER PYTHON [BATS_OPTION]...
#
# Slurm's daemons listen on every address, so they get a network of their own. This script is also the first process
# of a namespace of processes, so however it ends, the kernel ends them all.
set -euo pipefail

if [ "$1" != --inside ]; then
    python=$(command -v "$2")
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    exec "${as_root[@]}" unshare --net --uts --pid --fork --kill-child --mount-proc \
        "$0" --inside "$(readlink -f "$1")" "$(readlink -f "$(dirname "$python")")" "${@:3}"
fi
shift

here=$(dirname "$(readlink -f "$0")")
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
trap 'exit 1' INT TERM

# A job of some real cluster may be running this.
unset "${!SLURM_@}" "${!SBATCH_@}" RANK WORLD_SIZE
export DECANT_BUILD=$1 SLURM_CONF=$state/slurm.conf PATH=$2:$PATH:/usr/sbin:/sbin
export PYTHONPATH=$here/../../lib/python:$here PYTHONDONTWRITEBYTECODE=1 GLOO_SOCKET_IFNAME=lo

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo finds nothing on a machine that has only 127.0.0.1

chmod 755 "$state"
mkdir "$state"/{controller,node1,node2}
cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.sock
StateSaveLocation=$state/controller
SlurmctldPidFile=$state/controller.pid
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node[1-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17001-17002] CPUs=8
PartitionName=all Nodes=ALL Default=YES
EOF

# await COMMAND...: until it succeeds, for a minute at most.
await() {
    local try
    for ((try = 0; try < 300; try++)); do
        "$@" && return
        sleep 0.2
    done
    tail -n 20 "$state"/*.log
    echo "Slurm did not start: gave up on $*" >&2
    exit 1
}

nodes_are_idle() {
    [ "$(sinfo --noheader --format '%D %t' 2>/dev/null)" = "2 idle" ]
}

mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.sock" \
    --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" >"$state/munge.log" 2>&1 &
await test -S "$state/munge.sock"
slurmctld -D >"$state/controller.log" 2>&1 &
for node in node1 node2; do
    slurmd -D -N $node >"$state/$node.log" 2>&1 &
done
disown -a
await nodes_are_idle

BATS_TEST_TIMEOUT=600 bats --print-output-on-failure "${@:3}" "$here/recipes.bats" </dev/null
