// Where the time of two profiles differs, the largest difference first.
#pragma once

#include "tree-merge/model/report.h"

// Both must be profiles.
void profile_diff_write(const struct report *before, const struct report *after,
                        struct buffer *out);
