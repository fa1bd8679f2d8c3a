// The part of a trace that a page shows, and the writers of its sections.
#pragma once

#include "viewer/trace/trace.h"

struct excerpt {
    const struct trace *trace;
    lane_list lanes;
    nanos from, to;
};

// The calls of a lane that reach into the excerpt: from `first` up to, but not including, `end`.
struct call_range {
    size_t first, end;
};

static inline struct call_range excerpt_calls(const struct excerpt *excerpt,
                                              const struct lane *lane) {
    struct call_range range = {excerpt->from ? lane_find(lane, excerpt->from) : 0,
                               lane_find(lane, excerpt->to)};
    range.end += range.end < lane->call_count && lane->calls[range.end].start < excerpt->to;
    return range;
}

// timeline_data.c: what timeline.js draws, as JSON that may stand in a script element. `remark`
// gets some sentences on how much of the trace that holds.
void timeline_data_write(const struct excerpt *excerpt, struct buffer *out, struct buffer *remark);

// traffic.c: the section with the matrix.
void traffic_write(const struct excerpt *excerpt, struct buffer *out);
