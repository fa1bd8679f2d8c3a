#include "gather/values/python_locals.h"

#include "gather/inspect/python_frames.h"
#include "gather/python/locals.h"

bool python_frame_has_variables(const struct frame *frame) {
    return frame->language == LANGUAGE_PYTHON && frame_kind(frame) == KIND_USER;
}

// The thread has run on since its stack was taken, and a frame that has returned holds only
// leftovers. Those of a traceback stay as they are.
static bool is_still_there(const struct values_thread *thread, const struct python_frame *frame) {
    const struct python_stack *taken = thread->python;
    if (frame >= taken->frames.items + taken->frames.count - taken->ended)
        return true;
    AUTO(python_stack_release) struct python_stack now = {0};
    python_take_stack(thread->space, thread->tid, false, &now);
    ARRAY_EACH (other, now.frames)
        if (other->address == frame->address && other->code == frame->code)
            return other->position.line == frame->position.line;
    return false;
}

void python_frames_read(struct values_reader *reader, const struct values_thread *thread) {
    struct python_reader memory;
    if (!thread->python || !python_open_reader(thread->space, &memory))
        return;
    ARRAY_EACH (frame, thread->python->frames) {
        struct frame reported = python_report_frame(frame);
        if (!values_enter_frame(reader, &reported) || !frame->address)
            continue;
        AUTO(python_variables_release) python_variable_list locals = python_locals(&memory, frame);
        if (!is_still_there(thread, frame))
            continue;
        ARRAY_EACH (variable, locals)
            if (values_wants(reader, variable->name))
                values_add(reader, variable->name, variable->value, variable->is_argument);
    }
}
