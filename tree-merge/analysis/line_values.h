// The line of a summary that gives the values at the user's own line.
#pragma once

#include "tree-merge/model/report.h"

// "  cells = NULL, i = 4712", to stand under the failing line. Both write nothing if the report has
// no values there.
void line_values_of_failure(const struct report *report, const struct failure *failure,
                            struct buffer *out);
// "Values of rank 3 at solver.c:41: count = 2000", for the first suspect that has any.
void line_values_of_suspect(const struct report *report, struct buffer *out);
