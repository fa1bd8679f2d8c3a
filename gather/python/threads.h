// The interpreter's states of a process's threads.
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
