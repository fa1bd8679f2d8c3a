#include "gather/snapshot/peer_wait.h"

#include <sys/syscall.h>

#include "common/files.h"
#include "gather/inspect/frame_builder.h"
#include "gather/inspect/lead_thread.h"
#include "tree-merge/analysis/stacks/waiting_calls.h"

const struct captured_thread *peer_wait_thread(struct rank_capture *rank) {
    const struct captured_thread *lead = lead_thread(rank, LEAD_FOR_SNAPSHOT);
    if (!lead || !lead->python.frames.count || lead->signature.in_mpi)
        return NULL;
    AUTO_REPORT struct report *scratch = report_create();
    node_id end = frames_add_trace(scratch, &rank->space, &lead->trace, &lead->python);
    return waiting_call_of(&scratch->tree, end).awaited ? lead : NULL;
}

nanos peer_wait_cpu(const struct captured_thread *thread) {
    const struct capture *capture = &thread->capture;
    char text[64] = "";
    if (capture->call == SYS_futex)
        file_peek(short_format("/proc/%d/task/%d/schedstat", capture->pid, capture->tid).text, text,
                  sizeof text);
    return strtoll(text, NULL, 10);
}
