// The events that a profile has counted. An event that could not be counted has a problem, and no
// amount. Strings are interned.
#pragma once

#include "common/memory.h"
#include "tree-merge/model/weight.h"
#include "tree-merge/rankset/rankset.h"

enum { COUNTED_RANK_LIMIT = 256 }; // only the lowest ranks keep their own totals
#define COUNTED_IN_MPI "[MPI]"     // stands for all functions of MPI and the libraries under it

struct counted_event {
    const char *name;              // as the user gave it
    const char *generic;           // perf's name for it, or NULL if it is one processor's own
    uint32_t position;             // in the user's list
    bool lacks_user, lacks_kernel; // on some rank, what happens in that mode is left out
    uint32_t paused_percent;       // the most time that a rank's counter was given to other events
    struct weight weight;          // of the ranks on which it was counted, scaled for those pauses
};

struct rank_count {
    uint32_t rank;
    const char *event;
    uint64_t amount;
};

// Without what the function calls.
struct function_count {
    const char *event, *function;
    uint64_t samples;
    struct weight weight; // an estimate from those
};

struct counter_problem {
    const char *event, *reason;
    bool has_total; // only the functions' figures lack something
    rankset *ranks;
};

struct counters {
    ARRAY(struct counted_event) events;     // by position
    ARRAY(struct rank_count) ranks;         // by rank
    ARRAY(struct function_count) functions; // by name
    ARRAY(struct counter_problem) problems; // by reason
};

// These return NULL if there is none.
const struct counted_event *counters_event(const struct counters *counters, const char *name);
const struct rank_count *counters_of_rank(const struct counters *counters, const char *event,
                                          uint32_t rank);
const struct function_count *counters_of_function(const struct counters *counters,
                                                  const char *event, const char *function);
