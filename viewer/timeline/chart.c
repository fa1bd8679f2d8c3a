// Ranks against time. A cell's letter says all that its colour does.
#include <ctype.h>

#include "viewer/timeline/parts.h"
#include "viewer/trace/trace_wording.h"

static const struct {
    char letter;
    enum style light, full;
} looks[REGION_KIND_COUNT] = {
    [REGION_SEND] = {'S', STYLE_SEND, STYLE_SEND_FULL},
    [REGION_RECEIVE] = {'R', STYLE_RECEIVE, STYLE_RECEIVE_FULL},
    [REGION_WAIT] = {'W', STYLE_WAIT, STYLE_WAIT_FULL},
    [REGION_COLLECTIVE] = {'C', STYLE_COLLECTIVE, STYLE_COLLECTIVE_FULL},
    [REGION_OTHER] = {'M', STYLE_OTHER_CALL, STYLE_OTHER_CALL_FULL},
    [REGION_UNKNOWN] = {'?', STYLE_FAINT, STYLE_STRONG},
};

struct cell {
    char text[2];
    enum style style;
};

static struct cell cell_for(const struct kind_times *times, double capacity) {
    enum region_kind most = 0;
    double sum = 0;
    for (enum region_kind kind = 0; kind < REGION_KIND_COUNT; kind++) {
        sum += times->of[kind];
        most = times->of[kind] > times->of[most] ? kind : most;
    }
    if (capacity <= 0 || sum <= 0)
        return (struct cell){{capacity > 0 ? '.' : ' '}, STYLE_FAINT};
    if (2 * sum >= capacity)
        return (struct cell){{looks[most].letter}, looks[most].full};
    if (10 * sum >= capacity || most == REGION_UNKNOWN)
        return (struct cell){{(char)tolower(looks[most].letter)}, looks[most].light};
    return (struct cell){"-", looks[most].light};
}

static void put_key(struct draw_context *canvas, struct cell cell, const char *meaning) {
    if (canvas->column > 0 && draw_room(canvas) < draw_measure(meaning) + (int)strlen(" X "))
        draw_next_row(canvas);
    canvas->column++;
    draw_put(canvas, cell.style, cell.text);
    draw_format(canvas, STYLE_PLAIN, " %s", meaning);
    canvas->column++;
}

void chart_put_legend(struct draw_context *canvas) {
    enum { ONE_LINE = 150 };
    for (enum region_kind kind = 0; kind < REGION_KIND_COUNT; kind++)
        put_key(canvas, (struct cell){{looks[kind].letter}, looks[kind].full},
                region_kind_name(kind));
    if (canvas->box.width < ONE_LINE)
        draw_next_row(canvas);
    draw_put(canvas, STYLE_FAINT, " Time in MPI:");
    put_key(canvas, (struct cell){"R", STYLE_RECEIVE_FULL}, "half or more");
    put_key(canvas, (struct cell){"r", STYLE_RECEIVE}, "a tenth or more");
    put_key(canvas, (struct cell){"-", STYLE_RECEIVE}, "less");
    put_key(canvas, (struct cell){".", STYLE_FAINT}, "none");
    draw_next_row(canvas);
}

int chart_margin(const struct timeline *timeline, size_t rows) {
    size_t digits = strlen("rank");
    bool is_folded = !timeline->is_unfolded && timeline->lanes.count > rows;
    const struct lane *last = timeline->lanes.items[timeline->lanes.count - 1];
    uint32_t threads = 0;
    ARRAY_EACH (lane, timeline->lanes)
        threads = MAX(threads, (*lane)->thread);
    size_t label = strlen(lane_label(&(struct lane){.rank = last->rank, .thread = threads}).text);
    return (int)(MAX(digits, is_folded ? 2 * label + 1 : label) + strlen("> "));
}

// 1, 2 or 5 times a power of ten.
static nanos round_up(nanos least) {
    for (nanos power = 1;; power *= 10)
        for (nanos factor = 1; factor <= 5; factor += factor + (factor == 2))
            if (factor * power >= least)
                return factor * power;
}

static void draw_axis(const struct timeline *timeline, struct box box) {
    struct time_grid grid = timeline->grid;
    nanos end = MIN(grid.from + grid.step * (nanos)grid.count, timeline->trace->length);
    nanos widest = (nanos)strlen(moment_phrase(end, end, 10 * grid.step).text);
    nanos gap = round_up((widest + 3) * grid.step);
    struct draw_context labels = {.box = box}, rule = {.box = box, .row = 1};
    draw_format(&rule, STYLE_FAINT, "%*s ", timeline->chart_left - 1, "rank");
    draw_fill(&rule, STYLE_FAINT, "─");
    for (nanos tick = (grid.from + gap - 1) / gap * gap; tick < end; tick += gap) {
        struct short_string label = moment_phrase(tick, end, gap);
        labels.column = rule.column = timeline->chart_left + (int)((tick - grid.from) / grid.step);
        draw_put(&rule, STYLE_FAINT, "┬");
        if (draw_room(&labels) >= draw_measure(label.text))
            draw_put(&labels, STYLE_PLAIN, label.text);
    }
    rule.column = timeline->chart_left + (int)timeline_column(timeline);
    draw_put(&rule, STYLE_FOCUS, "↓");
}

// A call that is wide enough has its name in its middle.
static void write_names(const struct timeline *timeline, const struct lane *lane,
                        struct cell *cells) {
    struct time_grid grid = timeline->grid;
    for (size_t column = 0; column < grid.count; column++) {
        nanos time = grid.from + (nanos)column * grid.step;
        size_t index = lane_find(lane, time);
        if (index == lane->call_count || lane->calls[index].start > time)
            continue;
        const struct trace_call *call = &lane->calls[index];
        size_t width = MIN((size_t)((call->end - time) / grid.step), grid.count - column);
        struct short_string name =
            short_format(" %s ", timeline->trace->regions.items[call->region].name);
        size_t length = strlen(name.text);
        for (size_t i = 0; length + 2 <= width && i < length; i++)
            cells[column + (width - length) / 2 + i].text[0] =
                (char)(name.text[i] & 0x80 ? '?' : name.text[i]);
        column += width ? width - 1 : 0;
    }
}

static void draw_row(struct timeline *timeline, size_t row, struct draw_context *canvas) {
    struct time_grid grid = timeline->grid;
    size_t first = row * timeline->lanes_per_row;
    size_t count = MIN(timeline->lanes_per_row, timeline->lanes.count - first);
    const struct lane *const *lanes = timeline->lanes.items + first;
    bool has_cursor = row == timeline->lane / timeline->lanes_per_row;
    struct short_string label = lane_label(lanes[0]);
    if (count > 1)
        label = short_format("%s-%s", label.text, lane_label(lanes[count - 1]).text);
    draw_format(canvas, has_cursor ? STYLE_STRONG : STYLE_PLAIN, "%c%*s ", has_cursor ? '>' : ' ',
                timeline->chart_left - 2, label.text);

    const struct kind_times *times = timeline_row_times(timeline, row);
    AUTO_FREE struct cell *cells = NEW(struct cell, grid.count);
    for (size_t column = 0; column < grid.count; column++) {
        nanos left = timeline->trace->length - grid.from - (nanos)column * grid.step;
        cells[column] = cell_for(&times[column], (double)MIN(left, grid.step) * (double)count);
    }
    if (count == 1)
        write_names(timeline, lanes[0], cells);
    if (has_cursor)
        cells[timeline_column(timeline)].style = STYLE_CURSOR;
    for (size_t column = 0; column < grid.count; column++)
        draw_put(canvas, cells[column].style, cells[column].text);
}

void chart_draw(struct timeline *timeline, struct box box) {
    draw_axis(timeline, box);
    struct draw_context canvas = {.box = box, .row = AXIS_ROWS};
    for (size_t i = 0; i < timeline->rows; i++, draw_next_row(&canvas))
        draw_row(timeline, timeline->first_row + i, &canvas);
}
