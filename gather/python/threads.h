// The interpreter's states of a process's threads, and what they share: the GIL and the collector.
#pragma once

#include <sys/types.h>

#include "common/memory.h"
#include "gather/python/reader.h"

struct python_thread {
    uint64_t state, interpreter;
};
typedef ARRAY(struct python_thread) python_thread_list;

// The states of one thread. It has none if it has never run Python, and several if it uses
// subinterpreters, the newest first. The caller frees the items.
python_thread_list python_threads_find(struct python_reader *reader, pid_t tid);
// The first of those, or {0}.
struct python_thread python_thread_find(struct python_reader *reader, pid_t tid);

struct python_gil {
    uint64_t start, end; // a thread that waits for it sleeps on a futex between these addresses
    uint64_t holder;     // the state of the thread that has it, or 0
};
struct python_gil python_gil_read(struct python_reader *reader, uint64_t interpreter);

// Whether the garbage collector of the thread's interpreter is at work, or a finalizer that it has
// called. Python does not record on which thread.
bool python_thread_is_collecting(struct python_reader *reader, pid_t tid);
