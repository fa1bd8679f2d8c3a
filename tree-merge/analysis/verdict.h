// The verdict: which ranks are to blame, and what happened, in words.
#pragma once

#include "tree-merge/model/report.h"

// Drops failures that others caused, and sets the report's suspects and verdict.
void report_judge(struct report *report);

// The verdict at more length, as the lines that open the summary.
void verdict_explain(const struct report *report, struct buffer *out);
