// Telling the user what a trace has, and what it lacks.
#pragma once

#include "gather/archive/trace.h"

uint64_t losses_dropped_calls(const struct job_trace *trace);
// Whether event files that are not there yet could add to it.
bool losses_may_be_mended(const struct job_trace *trace);

// A line that says where the archive is, and one for each kind of loss.
void losses_describe(const struct job_trace *trace, const char *anchor, struct buffer *text);
