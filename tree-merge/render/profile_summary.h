// The tables of a profile's summary.
#pragma once

#include "tree-merge/model/report.h"

// Unless `whole`, only their heaviest rows.
void profile_summary_write(const struct report *report, bool whole, struct buffer *out);
