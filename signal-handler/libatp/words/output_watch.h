// Keeps the end of the rank's standard output and error in its shared memory. No descriptor or
// stream is changed: the text is copied on its way from the C library's streams, or from a
// language's runtime, to the system call.
#pragma once

#include <link.h>

#include "signal-handler/shm/output_tail.h"

// Both need the shared memory. The first covers the modules that are loaded by then, and the second
// those from `recent` on.
void output_watch_start(void);
void output_watch_modules(const struct link_map *recent);

// Async-signal-safe.
struct output_mark output_watch_mark(void);
