// What a snapshot adds for a rank that runs Python, besides its frames.
#pragma once

#include "gather/inspect/rank_capture.h"

// Before the rank's stacks go into the report. Adds its exception, and puts the traceback of an
// uncaught one at the head of the lead thread's stack. Names what each of the user's lines calls.
// Notes why Python frames are missing, if they are.
void python_rank_prepare(struct report *report, struct rank_capture *rank);

// source_line_text() for one of the rank's Python frames.
const char *python_rank_source(const struct rank_capture *rank, const struct frame *frame);

// Adds to the failure's cause the exception for which the rank has exited or aborted, and whether
// the garbage collector was at work.
void python_rank_explain_failure(const struct report *report, const struct rank_capture *rank,
                                 struct failure *failure);
