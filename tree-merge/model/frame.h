// One frame of a stack: what identifies it, and what it is called.
#pragma once

#include "common/text.h"

enum language { LANGUAGE_NATIVE, LANGUAGE_PYTHON };

// Strings are interned, and NULL where unknown.
struct frame {
    const char *function, *file, *module;
    const char *callee; // in a script: what the line calls, as it is written there
    uint64_t offset;    // address in the module as it was linked; 0 if unknown or not one address
    uint64_t start;     // where the function starts; set only if it has no name
    uint32_t line;
    uint32_t omitted; // for FRAME_RECURSION: the most frames that it stands for
    enum language language;
    bool inlined;
    bool wrapper_like; // declared as error wrappers are: see gather/symbols/error_function.h
};

// Names of frames that stand for something else.
#define FRAME_RECURSION "[recursion]"
#define FRAME_TRUNCATED "[truncated]" // the callers could not be found
#define FRAME_UNKNOWN "[unknown]"     // an address in no file
#define FRAME_SIGNAL "[signal handler]"
// Goes on with a type and "]". The Python frames before it are those of the traceback.
#define FRAME_UNCAUGHT "[uncaught "
// These begin the name of a frame under which another process's stack is, as in "[child process
// sh]".
#define FRAME_CHILD "[child process "
#define FRAME_SPAWNED "[spawned process "

static inline bool frame_is_process(const struct frame *frame) {
    const char *name = frame->function;
    return name && name[0] == '[' &&
           (text_starts(name, FRAME_CHILD) || text_starts(name, FRAME_SPAWNED));
}

// Orders frames by identity: function, file and line or, without a name, module and offset.
int frame_order(const struct frame *a, const struct frame *b);
uint64_t frame_hash(const struct frame *frame);
// Merges the other fields of two frames of one identity, in a way that ignores order.
void frame_merge(struct frame *frame, const struct frame *other);
// The frame with only what identifies its function.
struct frame frame_function(struct frame frame);

// The function, or module+0xoffset. The caller frees it.
char *frame_full_name(const struct frame *frame);
// The same without parameters and, if it is long, without template arguments.
struct short_string frame_name(const struct frame *frame);
// "solver.c:12", or empty.
struct short_string frame_place(const struct frame *frame);
// "store_cell  solver.c:12 (inlined)".
struct short_string frame_label(const struct frame *frame);

enum { STACK_LIMIT = 512 }; // frames of one stack after its recursion is compressed

// Replaces long runs of repeating frames, outermost first, by FRAME_RECURSION, and the middle of
// what is still deeper than STACK_LIMIT. One turn of the cycle stays. Returns the new count.
size_t frames_compress_recursion(struct frame *frames, size_t count);
