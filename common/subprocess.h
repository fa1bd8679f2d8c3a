// Running other programs. They start with no signal blocked, whatever the caller blocks, and only
// processes that were started here are ever waited for. Not for use inside a rank.
#pragma once

#include <sys/types.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/memory.h"
#include "common/text.h"

// A command line. It owns its words, and a NULL follows the last.
typedef ARRAY(char *) command_line;
void command_line_add(command_line *line, const char *word);
// Adds the words up to a NULL.
void command_line_add_all(command_line *line, const char *const *words);
void command_line_release(command_line *line);

// One program that runs beside the caller.

struct subprocess {
    pid_t pid;                 // 0 unless it has been started and not yet waited for
    int input, output, errors; // the caller's ends of its streams; -1 if there is none
};
#define SUBPROCESS_NONE ((struct subprocess){.input = -1, .output = -1, .errors = -1})

enum subprocess_stream {
    STREAM_INHERITED,
    STREAM_NULL,
    STREAM_PIPE,
    STREAM_MEMORY,      // a file in memory, which never fills up as a pipe does
    STREAM_WITH_OUTPUT, // for errors: wherever the output goes
};

struct subprocess_options {
    enum subprocess_stream input, output, errors;
    bool own_session;   // the terminal's signals do not reach it
    bool interruptible; // SIGINT and SIGQUIT end it even if the caller ignores them
};

// Looks `words[0]` up in PATH. After a failure `*process` is SUBPROCESS_NONE.
bool subprocess_start(struct subprocess *process, const char *const *words,
                      struct subprocess_options options, struct error *error);
// Whether subprocess_wait would return at once.
bool subprocess_has_ended(const struct subprocess *process);
// Returns the exit status as a shell would give it. The streams stay open.
int subprocess_wait(struct subprocess *process);
// Closes the streams, and then waits.
int subprocess_finish(struct subprocess *process);
// Closes the streams, and leaves it to end by itself.
void subprocess_leave(struct subprocess *process);

// Programs that are run for their output, under a deadline. They read no input, get none of the
// caller's descriptors, and are killed if the caller dies.

enum { SUBPROCESS_TASKS_AT_ONCE = 128 };

// Starts as {0} but for `line` or `function`.
struct subprocess_task {
    command_line line;
    void (*function)(const void *argument); // runs in a forked process in place of `line`
    const void *argument;
    struct buffer output, errors; // what it wrote; `errors` also says why it could not start
    struct subprocess process;
};
void subprocess_task_release(struct subprocess_task *task);

struct subprocess_limits {
    nanos deadline;
    size_t stream_bytes; // a stream is no longer read beyond about this size; 0 for a default
    void (*on_wait)(size_t ended, size_t count); // told of the progress now and then; may be NULL
};

// Runs each task until its output ends. Those that are left at the deadline are killed.
void subprocess_run_all(struct subprocess_task *tasks, size_t count,
                        struct subprocess_limits limits);

// What one command, or one function in a forked process, has printed by the deadline. Never NULL.
// The caller frees it.
char *subprocess_output(const char *const *words, nanos deadline);
char *subprocess_function_output(void (*function)(const void *argument), const void *argument,
                                 nanos deadline);

// In a forked child: closes every descriptor above standard error but these two, which may be -1.
void descriptors_close_others(int kept, int also_kept);
