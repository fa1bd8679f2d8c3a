// Reading hosts' event files into a trace.
#pragma once

#include "gather/archive/trace.h"

// Takes one whole file, whose bytes must be aligned for words. All must be of one job.
bool host_file_read(struct job_trace *trace, const void *bytes, size_t size, struct error *error);

// Reads all in a folder. Their writers get a moment to answer the request `after`, unless that is
// 0. Files that cannot be read are counted in the trace; it fails only if none can.
bool host_files_read(struct job_trace *trace, const char *folder, uint32_t after,
                     struct error *error);
// Whether there are files that no whole archive has been made of.
bool host_files_are_unused(const char *folder);
void host_files_remove(const char *folder);
