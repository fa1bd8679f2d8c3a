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

// The Python frames that are yet to be added: the first `left`.
struct python_queue {
    const struct python_stack *stack;
    uint64_t *levels;
    size_t left;
};

// Adds those that follow the native frame of this level, or any further out.
static void add_python_frames(struct frame_path *path, struct python_queue *queue, uint64_t level) {
    for (; queue->left && queue->levels[queue->left - 1] >= level; queue->left--) {
        if (queue->left == queue->stack->frames.count && queue->stack->is_cut)
            frame_path_add_marker(path, FRAME_TRUNCATED, 0);
        *ARRAY_ADD(path->frames) =
            python_report_frame(&queue->stack->frames.items[queue->left - 1]);
    }
}

node_id frames_add_trace(struct report *report, struct address_space *space,
                         const struct trace *trace, const struct python_stack *python) {
    struct frame_path path = {.report = report, .space = space, .atp_entered = ATP_NOT_ENTERED};
    size_t python_count = python ? python->frames.count : 0;
    AUTO_FREE uint64_t *levels = python_count ? python_frame_levels(space, trace, python) : NULL;
    struct python_queue queue = {python, levels, python_count};
    if (is_truncated(space, trace))
        frame_path_add_marker(&path, FRAME_TRUNCATED, 0);
    add_python_frames(&path, &queue, trace->depth);
    for (uint64_t level = trace->depth; level-- > 0;) {
        if (level >= TRACE_HALF && level < TRACE_HALF + omitted_frames(trace)) {
            frame_path_add_marker(&path, FRAME_RECURSION, omitted_frames(trace));
            level = TRACE_HALF;
        } else {
            frame_path_add(&path, address_space_pc(space, trace_address(trace, level)));
        }
        add_python_frames(&path, &queue, level);
    }
    size_t count =
        frames_compress_recursion(path.frames.items, MIN(path.frames.count, path.atp_entered));
    node_id end = tree_path(&report->tree, path.frames.items, count);
    free(path.frames.items);
    return end;
}
