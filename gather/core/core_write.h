// Writes an ELF core file of a live process, as the kernel would of a dying one.
#pragma once

#include "gather/inspect/rank_capture.h"

// The file is private to its owner, and appears whole or not at all. It holds the mappings that
// the process's coredump_filter asks for, with holes for pages of zeros. `limit` and `*written`
// count bytes without those holes; `*written` is 0 after a failure. The message does not name the
// rank.
//
// If the shared memory shows a failure, its thread comes first, as it was at the fault. Threads
// stand still while memory is copied, but no longer than until `deadline`. A thread whose system
// call would notice a stop is read as it sleeps, and has only the registers that locate its frames.
bool core_write(const struct target *target, const char *path, uint64_t limit, nanos deadline,
                uint64_t *written, struct error *error);
