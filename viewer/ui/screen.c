#include "viewer/ui/screen.h"

#include <string.h>

#include "tree-merge/render/summary.h"
#include "viewer/timeline/timeline_draw.h"
#include "viewer/ui/timeline_keys.h"

// From this width the list has the left side to itself. Below the others there is one pane.
enum { WIDE = 132, NARROWEST_SPLIT = 60, LOWEST_SPLIT = 12 };

static struct box whole;

static struct short_string origin_phrase(const struct report_source *input) {
    time_t seconds = input->report->time / SECOND;
    struct tm time;
    char clock[16] = "";
    if (input->is_live) {
        if (localtime_r(&seconds, &time))
            strftime(clock, sizeof clock, " %H:%M:%S", &time);
        return short_format("live%s ", clock);
    }
    const char *path = input->origin.path, *name = text_basename(path);
    AUTO_FREE char *directory = memory_copy(path, MAX(name - path, 1) - 1);
    bool is_stored = text_starts(text_basename(directory), "atp.") && text_ends(name, ".json");
    name = is_stored ? text_basename(directory) : name;
    if (input->origin.files > 1)
        return short_format("%s, %zu %s ", name, input->origin.files,
                            input->origin.is_of_cores ? "cores" : "parts");
    return short_format("%s ", name);
}

static void draw_heading(const struct viewer *viewer) {
    struct draw_context canvas = {.box = {0, 0, 1, whole.width}};
    draw_band(&canvas, STYLE_BAR);
    draw_put(&canvas, STYLE_KEY, " ATP ");
    draw_put(&canvas, STYLE_PLAIN, viewer->heading.text);
    draw_put_right(&canvas, STYLE_PLAIN, origin_phrase(viewer->input).text);
}

static size_t verdict_rows(const char *verdict, const char *end) {
    struct draw_context canvas = {.box.width = whole.width};
    pane_put_verdict(verdict, end, &canvas);
    return canvas.row;
}

// A guess must not pass for a proof, so the evidence stays when a verdict is cut to `height`.
// Returns how many of its last rows that takes.
static int draw_evidence(const struct viewer *viewer, int height) {
    const char *evidence = viewer->input->report->evidence;
    const char *start = evidence ? strstr(viewer->verdict, evidence) : NULL;
    if (!start || height < 3 || verdict_rows(viewer->verdict, start + 1) < (size_t)height)
        return 0;
    int rows = (int)MIN(verdict_rows(evidence, NULL), (size_t)height / 3);
    draw_wrap(&(struct draw_context){.box = {1 + height - rows, 0, rows, whole.width}, .column = 1},
              STYLE_PLAIN, evidence);
    return rows;
}

// Returns its height, which is at most a quarter of the screen's.
static int draw_verdict(const struct viewer *viewer) {
    size_t rows = verdict_rows(viewer->verdict, NULL);
    int height = (int)MIN(rows, (size_t)whole.height / 4);
    bool is_cut = rows > (size_t)height && height > 1;
    int shown = is_cut ? height - 1 - draw_evidence(viewer, height) : height;
    pane_put_verdict(viewer->verdict, NULL,
                     &(struct draw_context){.box = {1, 0, shown, whole.width}});
    if (is_cut)
        draw_put(&(struct draw_context){.box = {1 + shown, 0, 1, whole.width}}, STYLE_FAINT,
                 " … v shows the rest");
    return height;
}

// `area` includes the row of the title.
static void place(struct viewer *viewer, struct box *boxes, enum pane_id id, struct box area) {
    boxes[id] = (struct box){area.top + 1, area.left, area.height - 1, area.width};
    viewer->viewports[id].is_placed &= boxes[id].height == viewer->viewports[id].box.height;
}

static void draw_divider(struct box area, int column) {
    struct draw_context canvas = {.box = {area.top, column, area.height, 1}};
    for (; draw_is_visible(&canvas); draw_next_row(&canvas))
        draw_put(&canvas, STYLE_FAINT, canvas.row ? "│" : "┬");
}

static bool shows_source(const struct viewer *viewer) {
    return viewer->browser.has_lines || viewer->focus == PANE_SOURCE;
}

static void arrange_wide(struct viewer *viewer, struct box *boxes, struct box area) {
    int left = area.width / 2, right = area.width - left - 1;
    int upper = shows_source(viewer) ? area.height * 11 / 20 : 0;
    place(viewer, boxes, viewer->list, (struct box){area.top, 0, area.height, left});
    place(viewer, boxes, PANE_DETAILS,
          (struct box){area.top + upper, left + 1, area.height - upper, right});
    draw_divider(area, left);
    if (!upper)
        return;
    place(viewer, boxes, PANE_SOURCE, (struct box){area.top, left + 1, upper, right});
    draw_put(&(struct draw_context){.box = {area.top + upper, left, 1, 1}}, STYLE_FAINT, "├");
}

// A short tree leaves its room to the source. Folds do not count, so that panes stay put.
static void arrange_narrow(struct viewer *viewer, struct box *boxes, struct box area) {
    int needed = (int)MIN(viewer->browser.display->layout.count + 1, (size_t)area.height);
    int upper = MIN(MAX(needed, area.height / 3), area.height * 11 / 20);
    struct box lower = {area.top + upper, 0, area.height - upper, area.width};
    place(viewer, boxes, viewer->list, (struct box){area.top, 0, upper, area.width});
    if (shows_source(viewer)) {
        int right = MIN(area.width * 9 / 20, 50), left = area.width - right - 1;
        place(viewer, boxes, PANE_SOURCE, (struct box){lower.top, 0, lower.height, left});
        draw_divider(lower, left);
        lower = (struct box){lower.top, left + 1, lower.height, right};
    }
    place(viewer, boxes, PANE_DETAILS, lower);
}

static void draw_panes(struct viewer *viewer) {
    struct box boxes[PANE_COUNT] = {0};
    bool fills = viewer->zoomed || viewer->shows_timeline || pane_fills_screen(viewer->focus);
    int top = whole.height < 5 ? 0 : 1 + (fills ? 0 : draw_verdict(viewer));
    struct box area = {top, 0, whole.height - top - 1, whole.width};
    if (top)
        draw_heading(viewer);
    if (viewer_is_in_timeline(viewer)) {
        timeline_filter(viewer->timeline, viewer->browser.options.only);
        timeline_draw(viewer->timeline, area);
    } else if (fills || area.width < NARROWEST_SPLIT || area.height < LOWEST_SPLIT) {
        place(viewer, boxes, viewer->focus, area);
    } else if (area.width >= WIDE) {
        arrange_wide(viewer, boxes, area);
    } else {
        arrange_narrow(viewer, boxes, area);
    }
    for (enum pane_id id = 0; id < PANE_COUNT; id++) {
        viewer->viewports[id].box = boxes[id];
        if (boxes[id].height > 0)
            pane_draw(viewer, id);
    }
}

// Draws as many hints as fit, by priority. Returns the one at `column`, or NULL.
static const struct key_binding *draw_hints(const struct viewer *viewer,
                                            struct draw_context *canvas, int column) {
    const struct key_binding *found = NULL;
    const struct hint *table = viewer_is_in_timeline(viewer) ? timeline_hint_table : hint_table;
    for (const struct hint *hint = table; hint->key; hint++) {
        if (!hint->applies(viewer) ||
            draw_room(canvas) < (int)(strlen(hint->key) + strlen(hint->label) + strlen("  ")))
            continue;
        int start = canvas->column;
        draw_format(canvas, STYLE_KEY, " %s", hint->key);
        draw_format(canvas, STYLE_PLAIN, " %s", hint->label);
        canvas->column++;
        if (column >= start && column < canvas->column)
            found = keys_find_current(viewer, hint->key);
    }
    return found;
}

static void draw_prompt(const struct viewer *viewer, struct draw_context *canvas) {
    const struct prompt *prompt = &viewer->prompt;
    int end = draw_measure(prompt->kind->label) + draw_measure(prompt->answer.text);
    canvas->first_column = MAX(end + 1 - canvas->box.width, 0);
    draw_put(canvas, STYLE_FOCUS, prompt->kind->label);
    draw_put(canvas, STYLE_PLAIN, prompt->answer.text);
    struct draw_context aside = *canvas;
    if (viewer->message)
        draw_put_right(&aside, viewer->warns ? STYLE_WARNING : STYLE_FAINT, viewer->message);
    else if (!prompt->answer.text[0])
        draw_put_right(&aside, STYLE_FAINT, prompt->kind->example);
    draw_show_cursor(canvas);
}

// A long message grows upwards, over the panes.
static void draw_message(const struct viewer *viewer) {
    struct draw_context canvas = {.box.width = whole.width, .column = 1};
    draw_wrap(&canvas, STYLE_PLAIN, viewer->message);
    int height = (int)MIN(canvas.row, (size_t)MAX(whole.height / 2, 1));
    canvas = (struct draw_context){.box = {whole.height - height, 0, height, whole.width}};
    for (struct draw_context blank = canvas; draw_is_visible(&blank); draw_next_row(&blank))
        draw_fill(&blank, STYLE_PLAIN, " ");
    canvas.column = 1;
    draw_wrap(&canvas, viewer->warns ? STYLE_WARNING : STYLE_PLAIN, viewer->message);
}

void screen_draw(struct viewer *viewer) {
    whole = draw_begin_screen();
    draw_panes(viewer);
    struct draw_context canvas = {.box = {whole.height - 1, 0, 1, whole.width}};
    if (viewer->prompt.kind) {
        draw_prompt(viewer, &canvas);
    } else if (viewer->message) {
        draw_message(viewer);
    } else if (dump_is_under_way(&viewer->dump)) {
        draw_put(&canvas, STYLE_PLAIN, " taking a snapshot…");
    } else {
        draw_band(&canvas, STYLE_BAR);
        draw_hints(viewer, &canvas, -1);
    }
}

static void click(struct viewer *viewer, enum pane_id id, int row) {
    struct viewport *viewport = &viewer->viewports[id];
    size_t target = viewport->first_row + row;
    bool had_focus = viewer->focus == id;
    viewer->focus = id;
    if (!panes[id]->cursor || row < 0 || target >= viewport->rows)
        return;
    long distance = (long)target - (long)panes[id]->cursor(viewer);
    viewport->clicked = target + 1;
    if (distance || !had_focus)
        pane_move(viewer, id, distance);
    else
        keys_press(viewer, "Enter");
}

void screen_point(struct viewer *viewer, struct event event) {
    enum { WHEEL_ROWS = 3 };
    if (event.kind == EVENT_CLICK && event.row == whole.height - 1) {
        const struct key_binding *binding =
            draw_hints(viewer, &(struct draw_context){.box.width = whole.width}, event.column);
        if (binding)
            binding->act(viewer, binding->argument);
        return;
    }
    if (viewer_is_in_timeline(viewer)) {
        timeline_answer_mouse(viewer, event);
        return;
    }
    for (enum pane_id id = 0; id < PANE_COUNT; id++) {
        struct box box = viewer->viewports[id].box;
        int row = event.row - box.top, column = event.column - box.left;
        if (row < -1 || row >= box.height || column < 0 || column >= box.width)
            continue;
        if (event.kind == EVENT_CLICK)
            click(viewer, id, row);
        else
            pane_move(viewer, id, event.kind == EVENT_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS);
    }
}
