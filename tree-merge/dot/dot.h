// The .dot dialect of STAT and Cray ATP, which Graphviz also draws.
#pragma once

#include "tree-merge/model/report.h"

// Writes every thread and frame, merged by function or by line.
void report_write_dot(const struct report *report, bool by_function, struct buffer *out);
