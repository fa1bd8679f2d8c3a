// A trace being browsed: which ranks and times are shown, and where the cursor is. It knows nothing
// of the terminal but its size.
#pragma once

#include "viewer/trace/trace.h"

struct timeline {
    struct trace *trace;
    rankset *only;
    lane_list lanes; // of those ranks

    // The chart. Its columns are the grid's cells.
    struct time_grid grid;
    bool is_zoomed;
    bool is_unfolded; // every lane has its own row, even if they do not all fit
    size_t rows, first_row, lanes_per_row;

    // The cursor.
    size_t lane;
    nanos time;
    const struct trace_call *picked; // the call that it was put on, or NULL

    bool shows_source;         // in place of the chart
    long source_shift;         // the lines by which that is scrolled
    int chart_top, chart_left; // on the screen

    // The times by row and column, and what they were summed for.
    struct kind_times *cells;
    struct time_grid cells_grid;
    size_t cells_rows, cells_first_row, cells_lanes_per_row;
};

// Takes over the trace.
struct timeline *timeline_create(struct trace *trace);
void timeline_destroy(struct timeline **timeline);

// Shows these ranks, or with NULL all.
void timeline_filter(struct timeline *timeline, const rankset *only);
// Gives the chart this size or less, both at least 1, and scrolls it to the cursor.
void timeline_fit(struct timeline *timeline, size_t rows, size_t columns);
// The times of a row that is in view, summed over its lanes.
const struct kind_times *timeline_row_times(struct timeline *timeline, size_t row);

static inline const struct lane *timeline_lane(const struct timeline *timeline) {
    return timeline->lanes.items[timeline->lane];
}
size_t timeline_column(const struct timeline *timeline);
// The calls of the cursor's lane in the cursor's column.
struct lane_stretch timeline_survey(const struct timeline *timeline);
// The call that was picked, or else the longest of those; at the trace's end, the last of them.
// NULL if there is none.
const struct trace_call *timeline_call(const struct timeline *timeline);

void timeline_move_lanes(struct timeline *timeline, long lanes);
void timeline_move_rows(struct timeline *timeline, long rows);
// False if the rank is not shown.
bool timeline_select_rank(struct timeline *timeline, uint32_t rank);
// Goes to the rank that spends the most, or the least, of the time in view in MPI. Returns its
// share.
double timeline_select_extreme(struct timeline *timeline, bool most);
void timeline_move_columns(struct timeline *timeline, long columns);
// Moves the chart along with the cursor.
void timeline_pan(struct timeline *timeline, long columns);
// Picks the next or previous call of the lane. False if there is none.
bool timeline_step_call(struct timeline *timeline, bool forward);
// Picks the lane's longest call among those in view. False if there is none.
bool timeline_pick_longest(struct timeline *timeline);

// Makes a column this long, within limits. The cursor keeps its column, and its call or else
// its place at the trace's end.
void timeline_zoom(struct timeline *timeline, nanos step);
// Lets the cursor's call fill half of the chart. False if there is no call.
bool timeline_zoom_to_call(struct timeline *timeline);
