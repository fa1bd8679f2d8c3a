// The process that takes the events of this host's ranks to the disk. It is not the agent, since
// the disk may hang. It starts when the first rank hands in its buffer, and ends after the agent.
#pragma once

#include "common/settings.h"
#include "gather/host/local_ranks.h"

// Starts as {0} but for the first two.
struct trace_writer {
    const struct settings *settings;
    const char *output_dir;
    struct trace_mailbox *mailbox; // NULL until it is started
    int socket;
};

// Takes the struct trace_shm that process `pid` sent.
void trace_writer_admit(struct trace_writer *writer, const struct local_ranks *ranks, pid_t pid,
                        int memory);

// These are for a worker, and do nothing on a host without a writer.

// Has it write all that the ranks have done before this request.
void trace_writer_flush(const struct trace_writer *writer, uint32_t request);
void trace_writer_await(const struct trace_writer *writer, nanos deadline);
// The trace has gone into a report, and ends there.
void trace_writer_finish(const struct trace_writer *writer);
bool trace_writer_is_finished(const struct trace_writer *writer);
// The errno that keeps this host from having an event file, or 0.
int trace_writer_obstacle(const struct trace_writer *writer);
