#!/usr/bin/env bash
# Runs dozes.c with its state and output directories on a file server that is slow, or stalls, for
# test_slow_nfs.py. The jobs run on n1 and n2, and n3 is the login host. Each job and each snapshot
# leaves a log here.
#
#   nfs.sh slow|stalls|versions
set -eu
top=$PWD
declare -A running

# Only the server's own packets leave by the bridge itself.
shape_server() {
    nsenter --target 1 --net tc qdisc replace dev br0 root netem "$@"
}

# start NAME LAUNCHER...
start() {
    local name=$1
    shift
    mkdir "$name"
    (
        cd "$name"
        atp-run --state-dir="$top/home/state" --output-dir="$top/home/$name" "$@" "$top/job" ||
            echo "status $?"
    ) > "$name.log" 2>&1 &
    running[$name]=$!
    until [[ $(grep -cs ready "$name.log") == 2 ]]; do
        kill -0 $!
        sleep 1
    done
}

# end NAME ORDER
end() {
    touch "$1/$2"
    wait "${running[$1]}"
    echo "$1 has ended after $SECONDS s"
}

# dump NAME HOST WORD...
dump() {
    local name=$1 host=$2
    shift 2
    "$ATP_RSH" "$host" "SLURM_CONF=$SLURM_CONF ATP_RSH=$ATP_RSH ATP_STATE_DIR=$top/home/state \
        ATP_OUTPUT_DIR=$top/home/$name atp-dump $* || echo status \$?" 2>&1 | cat > "$name.log"
    echo "$name has ended after $SECONDS s"
}

launcher_of() {
    pgrep -P "${running[$1]}"
}

await_helpers() {
    while { pgrep -x atp-agent || pgrep -x atp-dump; } > /dev/null; do sleep 0.5; done
}

mpirun=(mpirun -H "n1,n2" -np 2)
srun=(srun -K -N2 -n2 --mem=100)
watched=--hang-timeout=30

slow() {
    shape_server delay 50ms
    start healthy "${mpirun[@]}"
    dump snapshot n3 --hang
    end healthy finish
    start crash "${mpirun[@]}"
    end crash crash.1
    start srun-hang $watched "${srun[@]}"
    end srun-hang hang
}

# The server stays away until all jobs have ended, so none of them can have waited for it.
stalls() {
    start crash "${mpirun[@]}"
    start srun-healthy "${srun[@]}"
    start srun-crash --log="$top/log" "${srun[@]}"
    shape_server loss 100%
    dump list n3 --list
    dump snapshot n1 --hang "$(launcher_of crash)"
    end crash crash.1
    dump srun-snapshot n1 --hang "$(launcher_of srun-healthy)"
    end srun-healthy finish
    end srun-crash crash.1
    start late-healthy "${mpirun[@]}"
    end late-healthy finish
    start late-hang $watched "${mpirun[@]}"
    end late-hang hang
}

# Only from 4.1 on does the server tell a client that a lock has become free.
versions() {
    for version in 4.2 4.0; do
        for host in n1 n2 n3; do
            "$ATP_RSH" $host "umount $top/home; mount -t nfs -o vers=$version 10.77.0.254:/ $top/home"
        done
        start "nfs$version" --log="$top/log$version" "${mpirun[@]}"
        until [[ $(cat "log$version"/* | grep -c 'call back') == 2 ]]; do sleep 1; done
        end "nfs$version" crash.1
        await_helpers
    done
}

"$1"
shape_server delay 0ms
ls home > /dev/null
await_helpers
cp -r home saved
