// What a snapshot adds for a rank that runs Python, besides its frames.
#pragma once

#include "gather/inspect/rank_capture.h"

// Before the rank's stacks go into the report: names what each of the user's lines calls, and notes
// why Python frames are missing, if they are.
void python_rank_prepare(struct report *report, struct rank_capture *rank);

// source_line_text() for one of the rank's Python frames.
const char *python_rank_source(const struct rank_capture *rank, const struct frame *frame);
