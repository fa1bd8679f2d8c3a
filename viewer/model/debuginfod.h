// Fetches debug files from the servers that DEBUGINFOD_URLS names. Only the viewer does this: a job
// never waits for the network.
#pragma once

#include <stdbool.h>

bool debuginfod_is_wanted(void);
// Returns a descriptor, or -1. Says on standard error when it has to wait for a download.
int debuginfod_fetch(const char *build_id, const char *module);
