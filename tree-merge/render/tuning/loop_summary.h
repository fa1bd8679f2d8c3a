// The compiler's notes on hot loops, in a summary and on a page.
#pragma once

#include "tree-merge/model/report.h"

// "not vectorized: bad data dependence (line 14)". Interned.
const char *loop_note(const struct hot_loop *loop);

// Unless it is `whole`, it takes at most three lines.
void loop_summary_write(const struct report *report, bool whole, struct buffer *out);
void loop_summary_write_html(const struct report *report, struct buffer *out);
