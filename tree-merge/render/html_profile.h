// The parts of the web page that only a profile has.
#pragma once

#include "tree-merge/model/report.h"
#include "tree-merge/model/tree_view.h"

// The flame graph, the plot of time per rank, the summary's tables, and the styles for them.
void html_write_profile(const struct report *report, struct view_options options,
                        struct buffer *out);
