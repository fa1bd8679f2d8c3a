// The figures that are shown of counters: the events that were counted, and then their ratios.
#pragma once

#include "tree-merge/model/report.h"

typedef ARRAY(struct counter_column {
    const char *title;
    const struct counted_event *event;
    const struct counted_event *base; // for a ratio, what `event` is divided by; else NULL
    double factor;
}) counter_columns;
// The caller frees the items.
counter_columns counter_columns_find(const struct counters *counters);

struct counter_scope {
    enum { SCOPE_MEAN, SCOPE_LEAST, SCOPE_MOST, SCOPE_RANK, SCOPE_FUNCTION } kind;
    uint32_t rank;
    const char *function; // its figures are means per rank too. NULL for what no sample stands for
};

// "1.52G", "2.31 s" or "0.87". Empty if it is not known, or if a ratio has too few samples.
struct short_string counter_figure(const struct counters *counters,
                                   const struct counter_column *column, struct counter_scope scope);
// Appends the scope's known figures, as in "1.5G cycles, 3.0G instructions".
void counter_figures_write(const struct counters *counters, struct counter_scope scope,
                           struct buffer *out);

// The functions with at least this share of some event, the largest first. The caller frees the
// items.
typedef ARRAY(struct ranked_function {
    const struct function_count *count; // of that event
    double share;
}) function_ranking;
function_ranking counter_functions_rank(const struct counters *counters, double least_share);
