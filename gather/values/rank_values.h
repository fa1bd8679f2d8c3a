// Reads the arguments and locals of a rank's lead thread into a report, within limits of time and
// size. Each language's frames have a source, which is a row of the table in rank_values.c.
#pragma once

#include "gather/arch/arch.h"
#include "gather/inspect/frame_cursor.h"
#include "gather/python/stack.h"
#include "tree-merge/model/report.h"

// A thread as it was when its stack was taken.
struct values_thread {
    struct address_space *space;
    pid_t tid;
    struct registers registers;        // of its innermost frame
    struct vector_registers vector;    // likewise; empty if they are not known
    const struct stack_copy *stack;    // or NULL
    uint64_t signal_context;           // where the kernel has saved those registers, or 0
    const struct python_stack *python; // or NULL
};

enum values_outcome {
    VALUES_READ,
    VALUES_LACK_REGISTERS, // more would be known if the thread had been stopped
    VALUES_LATE,           // the deadline has cut them short
};

// Gives the report, which must be tidy, the values of the stack that ends at `end`, in place of any
// that it has of this rank.
enum values_outcome rank_values_read(struct report *report, uint32_t rank, node_id end,
                                     const struct values_thread *thread, nanos deadline);

// The rest is for the sources. One walks its frames from the innermost outwards, offers each to
// values_enter_frame(), and adds the variables of those that are accepted.
struct values_reader;

// False once no further frame will be accepted.
bool values_want_more(struct values_reader *reader);
// `frame` is as it was put into the tree.
bool values_enter_frame(struct values_reader *reader, const struct frame *frame);
// Whether that frame is the call site, and its line names this: "i", or a member as "grid->cells".
bool values_line_names(const struct values_reader *reader, const char *name);
// Whether there is room and time for this variable of that frame. Ask once, before reading it.
bool values_wants(struct values_reader *reader, const char *name);
// `value` may be any text. A value that is not known is a reason between < and >.
void values_add(struct values_reader *reader, const char *name, const char *value,
                bool is_argument);
void values_note_lack_of_registers(struct values_reader *reader);
