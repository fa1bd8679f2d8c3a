// Finding the optimization record that belongs to a function's code. A build tree may hold those
// of other builds, and a wrong note is worse than none.
#pragma once

#include "gather/loops/build_info.h"
#include "gather/loops/opt_record.h"

struct record_search {
    const struct built_binary *binary;
    struct built_unit unit;
    const char *source;         // the file that was compiled
    const char *function;       // as the profile calls it
    const char *const *folders; // that the user has named, and so vouches for; ends with NULL
    struct record_query query;  // the same in all searches, since each file is read once
};

enum record_finding {
    FOUND_RECORD,
    FOUND_NOTHING,
    FOUND_STALE,
    FOUND_SEVERAL, // that disagree
    FOUND_DAMAGED,
    FOUND_TOO_LONG,
    FOUND_UNSUPPORTED,
};

struct found_record {
    enum record_finding finding;
    const char *path;
    nanos written;
    bool is_of_clang;
    bool has_hot_loops;    // of any function that the query wants
    verdict_list verdicts; // of the function; the caller frees the items
};

struct found_record record_search_run(const struct record_search *search);
