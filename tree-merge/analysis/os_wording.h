// Sentences on what ranks wait for outside MPI.
#pragma once

#include "tree-merge/model/report.h"

// Appends the sentences that tell a chain, for some of its ranks or for ranks whose chains are
// like it. They leave out which ranks hold a file lock.
void os_wait_describe(const struct report *report, const struct os_wait *wait, const rankset *ranks,
                      struct buffer *out);

// Appends "a lock on /data/a.lock", or "bytes 0-99 of /data/a".
void file_lock_describe(const struct file_lock *lock, const char *path, struct buffer *out);
