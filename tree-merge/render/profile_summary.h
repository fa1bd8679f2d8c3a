// The tables of a profile's summary.
#pragma once

#include "tree-merge/model/report.h"

void profile_summary_write(const struct report *report, struct buffer *out);
// Only their heaviest rows: as many as fit into `room` lines, but at least a few.
void profile_summary_write_brief(const struct report *report, size_t room, struct buffer *out);
