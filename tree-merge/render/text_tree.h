// A report's tree as lines of text.
#pragma once

#include "tree-merge/model/report.h"
#include "tree-merge/model/tree_view.h"

// Draws at most `line_limit` lines, or everything for 0. When stacks must be left out, the
// suspects', the commonest and the rarest stay, and a last line counts the rest.
void text_tree_write(const struct report *report, struct view_options options, size_t line_limit,
                     struct buffer *out);

// What to show beside the frame at which a failure happened: "SIGSEGV", "abort".
const char *failure_mark(const struct failure *failure);
