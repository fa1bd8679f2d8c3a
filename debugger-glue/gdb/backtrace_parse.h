// Reads threads and stacks as gdb prints them, which is the same in plain gdb and under GDB/MI.
#pragma once

#include <sys/types.h>

#include "common/memory.h"
#include "tree-merge/model/frame.h"

// gdb takes seconds to walk an overflowed stack, so it is asked for no more frames than this.
enum { BACKTRACE_LIMIT = 1000 };

// Opens the line of a Python frame. These come after gdb's own, innermost first.
#define PYTHON_FRAME_PREFIX "Python #"

struct gdb_frame {
    struct frame frame;
    uint32_t level; // of a Python frame: that of the interpreter's frame which runs it
    uint64_t pc;
};

// Innermost first.
typedef ARRAY(struct gdb_frame) gdb_backtrace;

// Reads the output of atp-stack, which atp.gdb defines.
gdb_backtrace backtrace_parse(const char *text);
void backtrace_release(gdb_backtrace *stack);

// The innermost frame of the user's own code, or else the innermost. NULL for an empty stack.
const struct gdb_frame *backtrace_user_frame(const gdb_backtrace *stack);
// The command of atp.gdb that must come before `frame` is selected, in a `live` rank or a core.
struct short_string backtrace_preparation(const gdb_backtrace *stack, const struct gdb_frame *frame,
                                          bool live);

// Whether the rank waits in ATP's constructor, before main.
bool backtrace_is_held_at_start(const gdb_backtrace *stack);

// The stack as a report would hold it: outermost first, without ATP's frames, and with recursion
// compressed. The caller frees it.
struct frame *backtrace_frames(const gdb_backtrace *stack, size_t *count);

// The id of the first thread that gdb's text describes, or 0.
pid_t gdb_thread_id(const char *text);
// gdb's number for a thread, from the output of `info threads`. 0 if the thread is not listed, or
// is the selected one already.
unsigned gdb_thread_to_select(const char *text, pid_t tid);
