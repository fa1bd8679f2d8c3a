# What a user without root does in the guest, for tests/e2e/test_guest_slurm.py. Each job leaves a
# folder in results/, with its output, its status, its reports and whatever else it has left.
# shellcheck shell=bash
work=$PWD
export HOME=$work/home/user ATP_MAX_ANALYSIS_TIME=120s
export ATP_STATE_DIR=$HOME/state ATP_OUTPUT_DIR=$HOME/reports ATP_LOG=/tmp/log
mkdir -p "$ATP_STATE_DIR" && cd "$HOME" || exit

# start NAME COMMAND...
start() {
    result=$work/results/$1
    shift
    mkdir -p "$result" "$ATP_OUTPUT_DIR"
    "$@" > "$result/output" 2>&1 &
    job=$!
}

finish() {
    wait "$job"
    echo $? > "$result/status"
    {
        ls -A "$ATP_STATE_DIR"
        pgrep -l '^atp'
    } > "$result/left"
    cp -r "$ATP_OUTPUT_DIR" "$ATP_LOG" "$result"
    rm -rf "$ATP_OUTPUT_DIR" "$ATP_LOG" "${ATP_STATE_DIR:?}"/* order
}

# await COMMAND...: gives up if the job ends.
await() {
    until "$@" || ! kill -0 "$job" 2> /dev/null; do sleep 0.5; done
}

has_printed() { (($(grep -c "$1" "$result/output") >= $2)); }
has_logged() { (($(cat "$ATP_LOG"/* 2> /dev/null | grep -c "$1") >= $2)); }
has_stalled() { atp-dump --hang --json --samples=1 | jq -e '.idle_us >= 3e6' > /dev/null; }

run() {
    start "$@"
    finish
}

hang() {
    start "$@"
    await has_printed ready 1
    sleep 3 # only saves looks that cannot succeed
    await has_stalled
    atp-dump --hang --kill > "$result/dump" 2>&1
    finish
}

# batch NAME COMMAND...: submits a job with a limit of two minutes, and waits in the background.
batch() {
    local result=$work/results/$1 reports=$HOME/$1/reports
    shift
    mkdir -p "$result" "$reports"
    {
        ATP_OUTPUT_DIR=$reports "$@" --wait --time=2 -N1 -n2 -o "$result/output"
        echo $? > "$result/status"
        cp -r "$reports" "$ATP_LOG" "$result"
    } &
}

# kill_rank RANK NAME COMMAND...: for remote_control.c on three hosts.
kill_rank() {
    local rank=$1
    shift
    start "$@"
    await has_printed pid 3
    await has_logged 'watching host' 3
    kill -KILL "$(sed -n "s/^rank $rank pid //p" "$result/output")"
    finish
}
