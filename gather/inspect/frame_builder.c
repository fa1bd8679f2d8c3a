#include "gather/inspect/frame_builder.h"

#include "gather/inspect/frame_providers.h"

static uint64_t omitted_frames(const struct trace *trace) {
    return trace->depth - MIN(trace->depth, 2 * (uint64_t)TRACE_HALF);
}

// A walk that got as far as main has lost nothing of interest.
static bool is_truncated(struct address_space *space, const struct trace *trace) {
    if (trace->complete || !trace->depth)
        return false;
    struct pc_info *outermost = address_space_pc(space, trace_address(trace, trace->depth - 1));
    return !outermost || text_order(pc_function(outermost), "main") != 0;
}

node_id frames_add_trace(struct report *report, struct address_space *space,
                         const struct trace *trace) {
    struct frame_path path = {.report = report, .space = space, .atp_entered = ATP_NOT_ENTERED};
    if (is_truncated(space, trace))
        frame_path_add_marker(&path, FRAME_TRUNCATED, 0);
    for (uint64_t level = trace->depth; level-- > 0;) {
        if (level >= TRACE_HALF && level < TRACE_HALF + omitted_frames(trace)) {
            frame_path_add_marker(&path, FRAME_RECURSION, omitted_frames(trace));
            level = TRACE_HALF;
        } else {
            frame_path_add(&path, address_space_pc(space, trace_address(trace, level)));
        }
    }
    size_t count =
        frames_compress_recursion(path.frames.items, MIN(path.frames.count, path.atp_entered));
    node_id end = tree_path(&report->tree, path.frames.items, count);
    free(path.frames.items);
    return end;
}
