#include "viewer/timeline/timeline_draw.h"

#include "viewer/timeline/parts.h"
#include "viewer/trace/trace_wording.h"

// The panes under the chart take a third of the height, within these limits, and whatever the chart
// leaves.
enum { LOWEST_PANES = 5, HIGHEST_PANES = 11, NARROWEST_SPLIT = 70, WIDEST_DETAILS = 56 };

// Returns what is left of the area.
static struct box draw_title(struct box area, enum style style, const char *title) {
    struct draw_context canvas = {.box = {area.top, area.left, MIN(area.height, 1), area.width}};
    draw_fill(&canvas, STYLE_FAINT, "─");
    canvas.column = 1;
    draw_format(&canvas, style, " %s ", title);
    return (struct box){area.top + 1, area.left, area.height - 1, area.width};
}

static struct short_string chart_title(const struct timeline *timeline) {
    struct short_string rows = {""};
    if (timeline->lanes_per_row > 1)
        rows = short_format(", a row is the mean of %zu", timeline->lanes_per_row);
    else if (timeline->rows < timeline->lanes.count)
        rows = short_format(", row %zu of %zu", timeline->lane + 1, timeline->lanes.count);
    return short_format("Timeline of %s: a column is %s%s",
                        span_phrase(timeline->trace->length).text,
                        span_phrase(timeline->grid.step).text, rows.text);
}

static void draw_panes(struct timeline *timeline, struct box area) {
    if (area.width >= NARROWEST_SPLIT) {
        int right = MIN(area.width / 2, WIDEST_DETAILS), left = area.width - right - 1;
        struct box source = {area.top, 0, area.height, left};
        selection_draw_source(
            timeline, draw_title(source, STYLE_PLAIN, selection_source_title(timeline).text));
        struct draw_context divider = {.box = {area.top, left, area.height, 1}};
        for (; draw_is_visible(&divider); draw_next_row(&divider))
            draw_put(&divider, STYLE_FAINT, divider.row ? "│" : "┬");
        area = (struct box){area.top, left + 1, area.height, right};
    }
    selection_draw_details(
        timeline, draw_title(area, STYLE_PLAIN, lane_phrase(timeline_lane(timeline)).text));
}

static void put_notes(const struct timeline *timeline, struct draw_context *canvas) {
    chart_put_legend(canvas);
    canvas->column = 1;
    if (timeline->trace->damage)
        draw_wrap(canvas, STYLE_WARNING, timeline->trace->damage);
}

// Rows of the chart come first on a low screen, then the panes, then the legend.
static void draw_chart(struct timeline *timeline, struct box area) {
    enum { FEWEST_ROWS = 2 };
    struct draw_context unseen = {.box.width = area.width};
    put_notes(timeline, &unseen);
    int rows = area.height - 1 - AXIS_ROWS;
    int panes = MAX(LOWEST_PANES, MIN(area.height / 3, HIGHEST_PANES));
    rows -= MAX(0, MIN(panes, rows - FEWEST_ROWS));
    int notes = MAX(0, MIN((int)unseen.row, rows - FEWEST_ROWS));
    rows = MAX(rows - notes, 1);

    timeline->chart_top = area.top + 1 + AXIS_ROWS;
    timeline->chart_left = chart_margin(timeline, rows);
    timeline_fit(timeline, rows, MAX(area.width - timeline->chart_left, 1));
    struct box rest = draw_title(area, STYLE_FOCUS, chart_title(timeline).text);
    chart_draw(timeline, rest);
    int top = timeline->chart_top + (int)timeline->rows;
    put_notes(timeline, &(struct draw_context){.box = {top, 0, notes, area.width}});
    top += notes;
    draw_panes(timeline, (struct box){top, 0, area.top + area.height - top, area.width});
}

void timeline_draw(struct timeline *timeline, struct box area) {
    if (timeline->shows_source) {
        selection_draw_source(timeline,
                              draw_title(area, STYLE_FOCUS, selection_source_title(timeline).text));
    } else {
        timeline->source_shift = 0;
        draw_chart(timeline, area);
    }
}

bool timeline_point(struct timeline *timeline, int row, int column) {
    row -= timeline->chart_top;
    column -= timeline->chart_left;
    if (timeline->shows_source || row < 0 || row >= (int)timeline->rows)
        return false;
    timeline_move_rows(timeline, (long)(timeline->first_row + row) -
                                     (long)(timeline->lane / timeline->lanes_per_row));
    if (column >= 0 && column != (int)timeline_column(timeline))
        timeline_move_columns(timeline, column - (long)timeline_column(timeline));
    return true;
}
