// What tells one error from another where the stack does not: its message or a place that this
// names, or the text that was passed to the error function.
#pragma once

#include "tree-merge/model/report.h"

// A sentence, interned, or NULL.
const char *failure_hint(const struct report *report, const struct failure *failure);
