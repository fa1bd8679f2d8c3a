// Choosing ranks by number, by host or by state.
#pragma once

#include "tree-merge/model/report.h"

// Reads a rank set ("0-3,7"), or a list of hosts ("n3,n5", "nid*", "nid[0010-0019]"), states
// ("blocked") and "suspects". Fails if a word chooses no rank. The caller releases the set.
bool rank_filter_parse(const struct report *report, const char *text, rankset **ranks,
                       struct error *error);
