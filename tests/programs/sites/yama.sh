#!/usr/bin/env bash
# Runs waits.c as a user without root under each scope of Yama, for test_yama.py. Rank 0 spins in a
# barrier and rank 1 sleeps. Each run leaves a folder here.
set -eu
results=$PWD
chmod 755 "$CLUSTER_DIR"
user=(setpriv --reuid=65534 --regid=65534 --clear-groups env HOME=/tmp TMPDIR=/tmp)
install -m 755 job /tmp/job

# start NAME COMMAND...: sets pid to that of rank 1, once it sleeps.
start() {
    name=$1
    shift
    mkdir -m 777 "/tmp/$name"
    cd "/tmp/$name"
    install -m 666 /dev/null log
    { "${user[@]}" "$@" /tmp/job sleeper || echo "status $?"; seq 2000; } > log 2>&1 &
    until [[ $(grep -c ready log) == 2 ]]; do
        kill -0 $!
        sleep 1
    done
    pid=$(awk '/^rank 1 pid/ { print $4 }' log)
    until [[ $(< "/proc/$pid/wchan") == *nanosleep* ]]; do sleep 0.1; done
}

# end SIGNAL: takes a snapshot, and then sends rank 1 the signal.
end() {
    "${user[@]}" atp-dump --hang --json --samples=1 > snapshot.json 2> /dev/null
    "${user[@]}" atpview --format text snapshot.json > snapshot.txt
    "${user[@]}" cat "/proc/$pid/personality" > stranger 2>&1 || true
    kill -s "$1" "$pid"
    wait
    while pgrep -x atp-agent > /dev/null; do sleep 0.5; done
    cp -r . "$results/$name"
}

# A process without ATP that admits no tracer.
dump_sleeper() {
    "${user[@]}" sleep 1000 &
    until [[ $(< "/proc/$!/wchan") == *nanosleep* ]]; do sleep 0.1; done
    (cd /tmp && "${user[@]}" atp-dump --hang $! || echo "status $?") > "$results/sleeper" 2>&1
    kill $!
}

# Without these variables a rank learns its job from MPI_Init, and then joins another agent.
unknown=(env -u OMPI_COMM_WORLD_RANK -u OMPI_COMM_WORLD_SIZE)

mpirun=(mpirun -np 2)
shared_memory=(--mca btl "vader,self")

echo 1 > /proc/sys/kernel/yama/ptrace_scope
dump_sleeper
start bare "${mpirun[@]}" "${shared_memory[@]}"
end USR1
start scope1 atp-run "${mpirun[@]}"
end SEGV
start moved atp-run "${mpirun[@]}" "${unknown[@]}"
end KILL
start moved-any atp-run "${mpirun[@]}" "${shared_memory[@]}" "${unknown[@]}"
end SEGV
for scope in 2 3; do
    echo "$scope" > /proc/sys/kernel/yama/ptrace_scope
    start "scope$scope" atp-run "${mpirun[@]}"
    end SEGV
done
