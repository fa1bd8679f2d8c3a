// The exceptions that ranks' Python scripts are handling, or are leaving for.
#pragma once

#include "tree-merge/model/frame.h"
#include "tree-merge/rankset/rankset.h"

// Ranks that have raised one type of exception at one line. The strings are interned.
struct script_exception {
    rankset *ranks;
    bool is_uncaught; // it has ended the script; otherwise the lead thread is in a handler
    const char *type;
    const char *message; // its start, on the lowest rank; or NULL
    struct frame place;  // the innermost line of the user's own in its traceback
};

struct report;
// NULL if the rank has none.
const struct script_exception *report_exception_of(const struct report *report, uint32_t rank);

// "KeyError: 'time_step'". The caller frees it.
char *script_exception_text(const struct script_exception *exception);
