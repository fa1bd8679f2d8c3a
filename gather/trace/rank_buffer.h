// Emptying one rank's struct trace_shm into its host's event file. The rank may have overwritten
// any of it. Here only the sizes are checked, and the events when they are read.
#pragma once

#include "common/memory.h"
#include "gather/trace/event_file.h"

struct rank_buffer {
    uint32_t rank;
    pid_t pid;
    struct trace_shm *shm;
    uint32_t copied[TRACE_CHUNK_COUNT];   // words of each chunk
    nanos polled_until[MPI_THREAD_LIMIT]; // as far as the file knows
    ARRAY(struct code_range { uint64_t start, end; })
    code;           // that the file knows, and sites that are in no mapping
    uint64_t calls; // at the last time that it was emptied
};

// Maps the memory that a rank has sent, and tells the file of the rank.
bool rank_buffer_open(struct rank_buffer *buffer, uint32_t rank, pid_t pid, int memory,
                      struct event_file *file);

// Adds what is new to the file's batch, and returns how many chunks that has touched.
size_t rank_buffer_empty(struct rank_buffer *buffer, struct event_file *file);
