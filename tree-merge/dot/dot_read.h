// Reads the stack trees that STAT, Cray ATP and report_write_dot write.
#pragma once

#include "tree-merge/model/report.h"

// Returns a report that has not been judged. Where the file abbreviates its lists of ranks, the
// report holds the ranks that are certain, and a note.
struct report *report_read_dot(const char *text, size_t size, struct error *error);
