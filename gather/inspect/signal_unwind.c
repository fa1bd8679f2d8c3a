#include "gather/inspect/signal_unwind.h"

#include <sys/syscall.h>

#include "common/files.h"
#include "common/proc.h"
#include "signal-handler/shm/agent_protocol.h"

static bool would_not_notice(const struct capture *capture, bool may_run) {
    char place[64] = "";
    file_peek(proc_path(capture->tid, "wchan").text, place, sizeof place);
    // A wait for a lock, and a read from a pipe, start again after a handler.
    bool untimed_futex = capture->call == SYS_futex && !capture->arguments[3];
    return (capture->state == 'R' && may_run) || untimed_futex || text_ends(place, "pipe_read");
}

bool thread_takes_commands(pid_t tid) {
    char status[4096];
    file_peek(proc_path(tid, "status").text, status, sizeof status);
    uint64_t handled =
        proc_status_field(status, "SigCgt", 16) & ~proc_status_field(status, "SigBlk", 16);
    return handled >> (COMMAND_SIGNAL - 1) & 1;
}

void signal_unwind(struct rank_capture *rank, enum signal_whom whom) {
    struct shm_view *shm = rank->target.shm;
    if (!shm || !rank->denied)
        return;
    ARRAY_EACH (thread, rank->threads) {
        const struct capture *capture = &thread->capture;
        bool may_run = whom != SIGNAL_WAITING || shm_thread_is_in_call(shm, capture->tid);
        if (thread->trace.depth || !capture->denied || !strchr("RS", capture->state) ||
            !(whom == SIGNAL_ALL || would_not_notice(capture, may_run)) ||
            !thread_takes_commands(capture->tid))
            continue;
        if (!shm_command_unwind(shm, capture->pid, capture->tid, &thread->trace))
            return; // it may still answer, and there is one trace to answer in
        thread->signature = stack_signature_of(&rank->space, &thread->trace, &thread->python);
    }
}
