// Folded stacks, which flame-graph tools read: "main (a.c:3);solve (a.c:9) 12".
#pragma once

#include "tree-merge/model/report.h"
#include "tree-merge/model/tree_view.h"

// One line for each distinct stack, outermost frame first, ending in the number of ranks that have
// it or, for a profile, of its samples. A semicolon in a name becomes a colon.
void report_write_folded(const struct report *report, struct view_options options,
                         struct buffer *out);
