#!/usr/bin/env bash
# Runs waits.c as a user without root under each scope of Yama, for test_yama.py. Rank 0 spins in a
# barrier and rank 1 sleeps. Each run leaves a folder here.
set -eu
results=$PWD
chmod 755 "$CLUSTER_DIR"
user=(setpriv --reuid=65534 --regid=65534 --clear-groups env HOME=/tmp TMPDIR=/tmp)
install -m 755 job /tmp/job

# run NAME SIGNAL [WORD...]: takes a snapshot, and ends rank 1 with the signal.
run() {
    local name=$1 signal=$2 pid
    shift 2
    mkdir -m 777 "/tmp/$name"
    cd "/tmp/$name"
    install -m 666 /dev/null log
    { "${user[@]}" atp-run mpirun -np 2 "$@" /tmp/job one || echo "status $?"; seq 2000; } > log 2>&1 &
    until [[ $(grep -c ready log) == 2 ]]; do
        kill -0 $!
        sleep 1
    done
    pid=$(awk '/^rank 1 pid/ { print $4 }' log)
    until [[ $(< "/proc/$pid/wchan") == *nanosleep* ]]; do sleep 0.1; done
    "${user[@]}" atp-dump --hang --json --samples=1 > snapshot.json
    "${user[@]}" atpview --format text snapshot.json > snapshot.txt
    "${user[@]}" cat "/proc/$pid/personality" > stranger 2>&1 || true
    kill -s "$signal" "$pid"
    wait
    while pgrep -x atp-agent > /dev/null; do sleep 0.5; done
    cp -r . "$results/$name"
}

# Without these variables a rank learns its job from MPI_Init, and then joins another agent.
unknown=(env -u OMPI_COMM_WORLD_RANK -u OMPI_COMM_WORLD_SIZE)

echo 1 > /proc/sys/kernel/yama/ptrace_scope
run scope1 SEGV
run moved KILL "${unknown[@]}"
run moved-any SEGV --mca btl vader,self "${unknown[@]}"
for scope in 2 3; do
    echo "$scope" > /proc/sys/kernel/yama/ptrace_scope
    run "scope$scope" SEGV
done
