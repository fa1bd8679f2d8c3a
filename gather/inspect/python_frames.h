// Finds the Python interpreter of a process, reads a thread's Python frames, and places them among
// its native ones.
#pragma once

#include "gather/inspect/unwind.h"
#include "gather/python/exception.h"

// Sets `space->python`. Until then the space is taken to have no interpreter.
void python_find_runtime(struct address_space *space);
// For reading objects. False if the space has no interpreter that can be read.
bool python_open_reader(const struct address_space *space, struct python_reader *reader);
// python_stack_read() for any space: without such an interpreter, the stack stays empty.
void python_take_stack(const struct address_space *space, pid_t tid, bool is_held,
                       struct python_stack *stack);

// Reads from the user's source files what each of their lines calls, unless a file has changed
// after `since`.
void python_name_callees(struct python_stack *stack, time_t since);
// Puts the frames that an uncaught exception has left, and a marker, outside those of the stack.
void python_add_traceback(struct python_stack *stack, const struct python_exception *exception);

// For each Python frame, the level of the native frame that it follows in the mixed stack, which
// may be `trace->depth` for one that precedes them all. The caller frees them.
uint64_t *python_frame_levels(struct address_space *space, const struct trace *trace,
                              const struct python_stack *stack);

// As it goes into a report.
struct frame python_report_frame(const struct python_frame *frame);
