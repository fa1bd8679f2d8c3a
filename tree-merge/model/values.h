// The section of a report that has the arguments and locals of some ranks' lead threads. Only a few
// ranks have them, at any job size: those that a verdict names, or may come to name.
#pragma once

#include "tree-merge/model/tree.h"

// The strings are interned.
struct variable {
    node_id node; // its frame
    const char *name;
    const char *value; // as it is shown; one that is not known is a reason between < and >
    bool is_argument;
    bool on_line; // the statement at the rank's call site names it
};

struct rank_values {
    uint32_t rank;
    ARRAY(struct variable) variables; // by frame, the innermost first
};
typedef ARRAY(struct rank_values) values_list;

static inline bool variable_is_known(const struct variable *variable) {
    return variable->value[0] != '<';
}

struct report;

// NULL if the report has none of this rank.
const struct rank_values *report_values(const struct report *report, uint32_t rank);
// The ranks that have values.
rankset *report_ranks_with_values(const struct report *report);

// The ranks of a part whose values are worth reading, the most wanted first. A part cannot know the
// suspects, so these are the ranks that differ from the others. The caller frees the items.
typedef ARRAY(uint32_t) rank_order;
rank_order values_wanted_ranks(const struct report *part);

// For a report that has been judged: some suspects and, to compare them with, one other rank at
// each call site. The caller releases the set.
rankset *values_relevant_ranks(const struct report *report, const rankset *candidates);
// Drops the values of all other ranks.
void values_keep_relevant(struct report *report);
