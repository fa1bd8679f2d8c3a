// The verdict on a job in which no rank has failed.
#pragma once

#include "tree-merge/model/report.h"

// Sets the causes, and from them the suspects, the text, the evidence and the confidence.
void hang_judge(struct report *report);

// Writes the verdict, and a line on how sure it is and why.
void hang_explain(const struct report *report, struct buffer *out);
