#!/bin/bash
# Runs a tiny study on a real one-node Slurm and locally, and compares the results.
#
# Needs root and Debian's slurm-wlm, munge and iproute2. Slurm's daemons listen on every address,
# so they run in namespaces of their own, with loopback only, and end with this script.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
export PATH="$root/.venv/bin:$PATH:/usr/sbin"

if [ "${1:-}" != inside ]; then
    for tool in slurmctld slurmd munged ip unshare; do
        command -v $tool >/dev/null || {
            echo "$tool is missing: apt-get install slurm-wlm munge iproute2" >&2
            exit 1
        }
    done
    exec unshare --net --uts --mount --pid --fork --kill-child --mount-proc "$0" inside
fi

work=$(mktemp -d)
trap 'status=$?; [ $status = 0 ] && rm -rf "$work" || echo "Logs are in $work" >&2' EXIT
ip link set lo up
# Slurm's name look-ups fail while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
hostname localhost
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /etc/slurm
mkdir -p /run/munge /run/slurm/state /run/slurm/spool

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile=$work/slurmctld.log
SlurmdLogFile=$work/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MinJobAge=86400
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(getconf _NPROCESSORS_ONLN) RealMemory=8000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF

mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file "$work/munged.log" --seed-file /run/munge/seed
slurmctld
slurmd
timeout 60 sh -c 'until [ "$(sinfo --noheader --format %t)" = idle ]; do sleep 1; done'

for place in local slurm; do
    metavqc init "$work/$place" >/dev/null
    cp "$root/tests/study/tiny.yaml" "$work/$place/params.yaml"
done
(cd "$work/local" && snakemake)
(cd "$work/slurm" && snakemake --profile profiles/slurm)

squeue --states all --format '%.4i %.10T %.5C %.8m %.10l %k'
# Only these hold times. The zip files hold what reports/ does.
for folder in data reports; do
    diff -r -x times.json -x '*seconds*' -x '*.zip' "$work/local/$folder" "$work/slurm/$folder"
done
runs=$(find "$work/slurm/data/runs" -name run.json | wc -l)
submissions=$(squeue --noheader --states COMPLETED | wc -l)
echo "Equal to the local results: $runs runs and their report, in $submissions Slurm jobs."
