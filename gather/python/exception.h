// The exception that a thread is handling, or that has ended the script.
#pragma once

#include "gather/python/stack.h"

struct python_exception {
    const char *type, *message;    // interned; `type` is NULL if there is no exception
    struct python_stack traceback; // its frames have no mark
};

// The one that an `except` or `finally` block, or an __exit__ method, is running for.
struct python_exception python_handled_exception(struct python_reader *reader, pid_t tid);
// The one that Python has printed and is leaving for. `stack` is the thread's. Python frees the
// exception late in its own finalization, which is before mpi4py calls MPI_Finalize.
struct python_exception python_uncaught_exception(struct python_reader *reader, pid_t tid,
                                                  const struct python_stack *stack);
void python_exception_release(struct python_exception *exception);

// The start of a message as one line, interned.
const char *python_message_line(const char *message);
