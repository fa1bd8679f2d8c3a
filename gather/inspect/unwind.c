#include "gather/inspect/unwind.h"

void unwind_stack(struct address_space *space, struct registers registers,
                  const struct stack_copy *copy, bool may_guess, struct trace *trace) {
    struct frame_cursor cursor;
    enum step_result result = STEP_DONE;
    cursor_start(&cursor, space, &registers, copy, may_guess);
    trace->depth = 0;
    while (result == STEP_DONE && trace->depth < TRACE_DEPTH_LIMIT) {
        trace_add(trace, cursor_pc(&cursor), cursor.interrupted, cursor_sp(&cursor));
        result = cursor_step(&cursor);
    }
    trace->complete = result == STEP_OUTERMOST;
}
