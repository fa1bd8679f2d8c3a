// What a host leaves in the job's directory in case its agent is killed: a file that describes it,
// which the agent keeps locked, and empty files that mark what has become of it. All are named by
// the launcher's number for the host.
#pragma once

#include "gather/protocol/job_dir.h"
#include "tree-merge/rankset/rankset.h"

#define HOST_FILE "host."
#define LOST_MARK "lost." // its agent or its last rank went while the job ran on
#define OOM_MARK "oom."   // its cgroup has run out of memory

// A mark that is older has nothing to do with the job's end.
#define MARK_LIFETIME (30 * SECOND)

struct short_string host_file_name(const char *kind, uint32_t host);

struct host_file {
    rankset *ranks;
    uint64_t memory_limit; // of their cgroup in bytes, or 0
};
void host_file_release(struct host_file *file);

void host_file_encode(const struct host_file *file, struct buffer *out);
bool host_file_decode(const struct buffer *text, struct host_file *file);
bool host_file_read(const struct job_dir *dir, uint32_t host, struct host_file *file);
