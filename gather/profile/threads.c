#include "gather/profile/threads.h"

#include "gather/symbols/symbolize.h"
#include "tree-merge/model/frame_kind.h"

static const char openmp_libraries[] = OPENMP_LIBRARIES;

// A program may call omp_get_wtime and its like anywhere, and does not wait in them.
static bool is_of_runtime(struct pc_info *pc) {
    return pc->binary->kind == KIND_SYSTEM &&
           text_among(text_basename(pc->binary->path), openmp_libraries) &&
           !(pc_function(pc) && text_starts(pc_function(pc), "omp_get_"));
}

enum runtime_use { NOT_IN_RUNTIME, CALLED_BY_RUNTIME, WAITS_IN_RUNTIME };

static enum runtime_use runtime_use_of(struct rank_capture *rank, const struct trace *trace) {
    bool has_own_code = false;
    if (!address_space_file(&rank->space, openmp_libraries))
        return NOT_IN_RUNTIME;
    for (uint64_t level = 0; level < MIN(trace->depth, TRACE_HALF); level++) {
        struct pc_info *pc = address_space_pc(&rank->space, trace_address(trace, level));
        if (pc && is_of_runtime(pc))
            return has_own_code ? CALLED_BY_RUNTIME : WAITS_IN_RUNTIME;
        has_own_code |= !pc || pc->binary->kind != KIND_SYSTEM ||
                        (pc_function(pc) && text_starts(pc_function(pc), "omp_get_"));
    }
    return NOT_IN_RUNTIME;
}

enum thread_role thread_role_of(struct rank_capture *rank, const struct captured_thread *thread) {
    enum runtime_use use = runtime_use_of(rank, &thread->trace);
    if (use != NOT_IN_RUNTIME)
        return use == CALLED_BY_RUNTIME ? THREAD_WORKS_IN_TEAM : THREAD_IDLES_IN_TEAM;
    return thread->signature.in_user_code && thread->capture.state == 'R' ? THREAD_WORKS_ALONE
                                                                          : THREAD_RESTS;
}
