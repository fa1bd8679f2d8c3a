// Counters in a summary and on a page. Both write nothing if none were asked for.
#pragma once

#include "tree-merge/model/report.h"

// Unless it is `whole`, it takes at most three lines.
void counter_summary_write(const struct report *report, bool whole, struct buffer *out);
void counter_summary_write_html(const struct report *report, struct buffer *out);
