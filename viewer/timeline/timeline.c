#include "viewer/timeline/timeline.h"

#include "viewer/trace/trace_load.h"

static nanos clamp(nanos value, nanos least, nanos most) {
    return MAX(least, MIN(value, most));
}

static nanos divide_up(nanos amount, size_t parts) {
    return (amount + (nanos)parts - 1) / (nanos)parts;
}

struct timeline *timeline_create(struct trace *trace) {
    struct timeline *timeline = NEW(struct timeline, 1);
    timeline->trace = trace;
    timeline->lanes = trace_choose_lanes(trace, NULL);
    timeline_fit(timeline, 1, 1);
    return timeline;
}

void timeline_destroy(struct timeline **timeline) {
    if (!*timeline)
        return;
    trace_destroy(&(*timeline)->trace);
    rankset_release(&(*timeline)->only);
    free((*timeline)->lanes.items);
    free((*timeline)->cells);
    memory_release(timeline);
}

void timeline_filter(struct timeline *timeline, const rankset *only) {
    if (rankset_equal(timeline->only, only))
        return;
    uint32_t rank = timeline_lane(timeline)->rank;
    rankset_release(&timeline->only);
    timeline->only = rankset_share(only);
    free(timeline->lanes.items);
    timeline->lanes = trace_choose_lanes(timeline->trace, only);
    memory_release(&timeline->cells);
    timeline->lane = 0;
    timeline->picked = NULL;
    timeline_select_rank(timeline, rank);
}

static nanos grid_width(struct time_grid grid) {
    return grid.step * (nanos)grid.count;
}

static void fit_columns(struct timeline *timeline) {
    struct time_grid *grid = &timeline->grid;
    nanos length = timeline->trace->length, whole = divide_up(length, grid->count);
    timeline->is_zoomed &= grid->step < whole;
    grid->step = timeline->is_zoomed ? grid->step : whole;
    timeline->time = clamp(timeline->time, 0, length - 1);
    if (timeline->time < grid->from)
        grid->from -= divide_up(grid->from - timeline->time, grid->step) * grid->step;
    if (timeline->time >= grid->from + grid_width(*grid))
        grid->from +=
            ((timeline->time - grid->from - grid_width(*grid)) / grid->step + 1) * grid->step;
    grid->from = clamp(grid->from, 0, length - grid_width(*grid));
}

void timeline_fit(struct timeline *timeline, size_t rows, size_t columns) {
    nanos lanes = (nanos)timeline->lanes.count;
    timeline->lanes_per_row = timeline->is_unfolded ? 1 : divide_up(lanes, rows);
    size_t all_rows = divide_up(lanes, timeline->lanes_per_row);
    size_t row = timeline->lane / timeline->lanes_per_row;
    timeline->rows = MIN(rows, all_rows);
    timeline->first_row = MIN(MIN(timeline->first_row, row), all_rows - timeline->rows);
    if (row >= timeline->first_row + timeline->rows)
        timeline->first_row = row + 1 - timeline->rows;
    timeline->grid.count = columns;
    fit_columns(timeline);
}

static bool cells_are_current(const struct timeline *timeline) {
    struct time_grid old = timeline->cells_grid, grid = timeline->grid;
    return timeline->cells && old.from == grid.from && old.step == grid.step &&
           old.count == grid.count && timeline->cells_rows == timeline->rows &&
           timeline->cells_first_row == timeline->first_row &&
           timeline->cells_lanes_per_row == timeline->lanes_per_row;
}

static void sum_cells(struct timeline *timeline) {
    size_t columns = timeline->grid.count, per_row = timeline->lanes_per_row;
    size_t first = timeline->first_row * per_row;
    size_t count = MIN(timeline->rows * per_row, timeline->lanes.count - first);
    free(timeline->cells);
    timeline->cells = NEW(struct kind_times, timeline->rows * columns);
    for (size_t i = 0; i < count; i++)
        lane_add_times(timeline->trace, timeline->lanes.items[first + i], timeline->grid,
                       timeline->cells + i / per_row * columns);
    timeline->cells_grid = timeline->grid;
    timeline->cells_rows = timeline->rows;
    timeline->cells_first_row = timeline->first_row;
    timeline->cells_lanes_per_row = per_row;
}

const struct kind_times *timeline_row_times(struct timeline *timeline, size_t row) {
    if (!cells_are_current(timeline))
        sum_cells(timeline);
    return timeline->cells + (row - timeline->first_row) * timeline->grid.count;
}

size_t timeline_column(const struct timeline *timeline) {
    return (timeline->time - timeline->grid.from) / timeline->grid.step;
}

static nanos column_start(const struct timeline *timeline) {
    return timeline->grid.from + (nanos)timeline_column(timeline) * timeline->grid.step;
}

struct lane_stretch timeline_survey(const struct timeline *timeline) {
    nanos start = column_start(timeline);
    return lane_survey(timeline_lane(timeline), start, start + timeline->grid.step);
}

// There it is the last calls that matter, which led to a crash or a hang.
static bool is_at_end(const struct timeline *timeline) {
    return !timeline->picked && timeline->time == timeline->trace->length - 1;
}

const struct trace_call *timeline_call(const struct timeline *timeline) {
    const struct lane *lane = timeline_lane(timeline);
    if (is_at_end(timeline) && timeline_survey(timeline).calls)
        return &lane->calls[lane->call_count - 1];
    return timeline->picked ?: timeline_survey(timeline).longest;
}

static const struct trace_call *call_during(const struct lane *lane, nanos time) {
    size_t index = lane_find(lane, time);
    return index < lane->call_count && lane->calls[index].start <= time ? &lane->calls[index]
                                                                        : NULL;
}

// From a call that was picked, it goes to what the other lane does at that very moment.
void timeline_move_lanes(struct timeline *timeline, long lanes) {
    size_t lane = clamp((long)timeline->lane + lanes, 0, (long)timeline->lanes.count - 1);
    if (timeline->picked && lane != timeline->lane)
        timeline->picked = call_during(timeline->lanes.items[lane], timeline->time);
    timeline->lane = lane;
}

void timeline_move_rows(struct timeline *timeline, long rows) {
    timeline_move_lanes(timeline, rows * (long)timeline->lanes_per_row);
}

bool timeline_select_rank(struct timeline *timeline, uint32_t rank) {
    for (size_t i = 0; i < timeline->lanes.count; i++)
        if (timeline->lanes.items[i]->rank == rank) {
            timeline_move_lanes(timeline, (long)i - (long)timeline->lane);
            return true;
        }
    return false;
}

double timeline_select_extreme(struct timeline *timeline, bool most) {
    nanos from = timeline->grid.from;
    struct extremes found =
        trace_find_extremes(timeline->trace, timeline->lanes, from,
                            MIN(from + grid_width(timeline->grid), timeline->trace->length));
    struct extreme chosen = most ? found.most : found.least;
    timeline_move_lanes(timeline, (long)chosen.lane - (long)timeline->lane);
    return chosen.share;
}

void timeline_move_columns(struct timeline *timeline, long columns) {
    nanos most = timeline->trace->length / timeline->grid.step + 1;
    timeline->time += clamp(columns, -most, most) * timeline->grid.step;
    timeline->picked = NULL;
    fit_columns(timeline);
}

void timeline_pan(struct timeline *timeline, long columns) {
    timeline->grid.from += columns * timeline->grid.step;
    timeline_move_columns(timeline, columns);
}

// A call that is out of view comes into the middle.
static void pick(struct timeline *timeline, const struct trace_call *call, nanos time) {
    struct time_grid *grid = &timeline->grid;
    timeline->picked = call;
    timeline->time = clamp(time, call->start, call->end - 1);
    if (timeline->time < grid->from || timeline->time >= grid->from + grid_width(*grid))
        grid->from = timeline->time - grid_width(*grid) / 2;
    fit_columns(timeline);
}

bool timeline_step_call(struct timeline *timeline, bool forward) {
    const struct lane *lane = timeline_lane(timeline);
    const struct trace_call *call = timeline_call(timeline);
    long next = call ? call - lane->calls + forward : (long)lane_find(lane, timeline->time);
    long index = forward ? next : (call ? call - lane->calls : next) - 1;
    if (index < 0 || index >= (long)lane->call_count)
        return false;
    pick(timeline, &lane->calls[index], 0);
    return true;
}

bool timeline_pick_longest(struct timeline *timeline) {
    nanos from = timeline->grid.from;
    const struct trace_call *call =
        lane_survey(timeline_lane(timeline), from, from + grid_width(timeline->grid)).longest;
    if (call)
        pick(timeline, call, MAX(from, call->start));
    return call != NULL;
}

static void set_step(struct timeline *timeline, nanos step, size_t column) {
    timeline->is_zoomed = true;
    timeline->grid.step = clamp(step, 1, divide_up(timeline->trace->length, timeline->grid.count));
    timeline->grid.from =
        timeline->time - (nanos)column * timeline->grid.step - timeline->grid.step / 2;
    fit_columns(timeline);
}

void timeline_zoom(struct timeline *timeline, nanos step) {
    const struct trace_call *call = timeline_call(timeline);
    if (call && !is_at_end(timeline))
        pick(timeline, call, timeline->time);
    set_step(timeline, step, timeline_column(timeline));
}

bool timeline_zoom_to_call(struct timeline *timeline) {
    const struct trace_call *call = timeline_call(timeline);
    if (!call)
        return false;
    nanos duration = call->end - call->start;
    pick(timeline, call, call->start + duration / 2);
    set_step(timeline, divide_up(2 * duration, timeline->grid.count), timeline->grid.count / 2);
    return true;
}
