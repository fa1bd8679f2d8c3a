#include "gather/snapshot/python_rank.h"

#include "common/proc.h"
#include "gather/python/source.h"

static time_t started(const struct rank_capture *rank) {
    return (rank->dumped ? rank->dumped : proc_start_time(rank->target.start)) / SECOND;
}

static void name_callees(struct python_stack *stack, time_t since) {
    ARRAY_EACH (frame, stack->frames) {
        struct frame reported = python_report_frame(frame);
        if (frame_kind(&reported) == KIND_USER)
            frame->callee = python_callee(frame->file, frame->position, since);
    }
}

// The notes name no rank, so that those of all hosts merge.
void python_rank_prepare(struct report *report, struct rank_capture *rank) {
    const struct python_runtime *runtime = &rank->space.python;
    if (!runtime->address)
        return;
    if (!runtime->layout)
        report_note(report,
                    "ATP cannot read this release of Python %u.%u, so the stacks have only native "
                    "frames. It reads the final releases of 3.%u to 3.%u.",
                    runtime->major, runtime->minor, python_layouts[0].minor,
                    python_layouts[python_layout_count - 1].minor);
    time_t since = started(rank);
    ARRAY_EACH (thread, rank->threads) {
        name_callees(&thread->python, since);
        if (thread->python.is_unreadable)
            report_note(report, "A thread's Python frames changed while they were read, or are "
                                "damaged, so its stack has only native frames.");
    }
}

const char *python_rank_source(const struct rank_capture *rank, const struct frame *frame) {
    bool is_absolute = frame->file && frame->file[0] == '/';
    return is_absolute ? source_line_text(frame->file, frame->line, started(rank)) : NULL;
}
