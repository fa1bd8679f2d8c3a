// What is asked of the lanes of a trace.
#include "viewer/trace/trace.h"

enum { BLOCK_CALLS = 32 };

lane_list trace_choose_lanes(const struct trace *trace, const rankset *ranks) {
    lane_list lanes = {0};
    ARRAY_EACH (lane, trace->lanes)
        if (!ranks || rankset_has(ranks, lane->rank))
            *ARRAY_ADD(lanes) = lane;
    return lanes.count || !ranks ? lanes : trace_choose_lanes(trace, NULL);
}

void lane_index(const struct trace *trace, struct lane *lane) {
    size_t count = lane->call_count / BLOCK_CALLS;
    lane->blocks = NEW(struct kind_times, count);
    for (size_t i = 0; i < count * BLOCK_CALLS; i++) {
        const struct trace_call *call = &lane->calls[i];
        lane->blocks[i / BLOCK_CALLS].of[trace->regions.items[call->region].kind] +=
            call_time(call, call->end - call->start);
    }
}

size_t lane_find(const struct lane *lane, nanos time) {
    size_t low = 0, high = lane->call_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lane->calls[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct trace_message *lane_messages(const struct lane *lane, const struct trace_call *call,
                                          size_t *count) {
    bool is_last = call + 1 == lane->calls + lane->call_count;
    *count = (is_last ? lane->message_count : call[1].first_message) - call->first_message;
    return *count ? lane->messages + call->first_message : NULL;
}

static bool block_lies_within(const struct lane *lane, size_t first, nanos from, nanos to) {
    return first % BLOCK_CALLS == 0 && first + BLOCK_CALLS <= lane->call_count &&
           lane->calls[first].start >= from && lane->calls[first + BLOCK_CALLS - 1].end <= to;
}

void lane_add_times(const struct trace *trace, const struct lane *lane, struct time_grid grid,
                    struct kind_times *cells) {
    nanos stop = grid.from + grid.step * (nanos)grid.count, edge = grid.from + grid.step;
    struct kind_times *cell = cells; // the one that ends at `edge`
    for (size_t i = lane_find(lane, grid.from); i < lane->call_count && lane->calls[i].start < stop;
         i++) {
        const struct trace_call *call = &lane->calls[i];
        nanos at = MAX(call->start, grid.from);
        for (; at >= edge; edge += grid.step)
            cell++;
        if (block_lies_within(lane, i, grid.from, edge)) {
            for (int kind = 0; kind < REGION_KIND_COUNT; kind++)
                cell->of[kind] += lane->blocks[i / BLOCK_CALLS].of[kind];
            i += BLOCK_CALLS - 1;
            continue;
        }
        enum region_kind kind = trace->regions.items[call->region].kind;
        for (; call->end > edge && edge < stop; at = edge, edge += grid.step)
            (cell++)->of[kind] += call_time(call, edge - at);
        cell->of[kind] += call_time(call, MIN(call->end, edge) - at);
    }
}

struct lane_stretch lane_survey(const struct lane *lane, nanos from, nanos to) {
    struct lane_stretch stretch = {0};
    nanos most = -1;
    for (size_t i = lane_find(lane, from); i < lane->call_count && lane->calls[i].start < to; i++) {
        nanos overlap = MIN(lane->calls[i].end, to) - MAX(lane->calls[i].start, from);
        stretch.calls++;
        stretch.busy += call_time(&lane->calls[i], overlap);
        if (overlap > most) {
            most = overlap;
            stretch.longest = &lane->calls[i];
        }
    }
    return stretch;
}

// What is unknown of a rank never makes it an extreme.
struct extremes trace_find_extremes(const struct trace *trace, lane_list lanes, nanos from,
                                    nanos to) {
    struct extremes found = {.least.share = 1};
    for (size_t i = 0; i < lanes.count; i++) {
        struct kind_times times = {0};
        if (lanes.items[i]->thread)
            continue;
        lane_add_times(trace, lanes.items[i], (struct time_grid){from, to - from, 1}, &times);
        double known = 0;
        for (int kind = 0; kind < REGION_UNKNOWN; kind++)
            known += times.of[kind];
        double at_least = known / (double)(to - from);
        double at_most = (known + times.of[REGION_UNKNOWN]) / (double)(to - from);
        if (at_most < found.least.share)
            found.least = (struct extreme){i, at_most};
        if (at_least > found.most.share)
            found.most = (struct extreme){i, at_least};
    }
    return found;
}
