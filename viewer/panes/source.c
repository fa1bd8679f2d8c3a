// The source around the selected frame, with the ranks that are at each line or, in a profile, its
// share of the samples.
#include <string.h>

#include "tree-merge/model/call_site.h"
#include "tree-merge/render/tuning/loop_summary.h"
#include "viewer/model/source_files.h"
#include "viewer/panes/details.h"
#include "viewer/panes/viewer_state.h"

// The selected frame or, if that has no line, the nearest caller that has. ROOT if none has.
static node_id node_shown(const struct browser *browser) {
    const struct tree *tree = &browser->report->tree;
    for (node_id id = browser->anchor; id != ROOT; id = tree_node(tree, id)->parent) {
        const struct frame *frame = &tree_node(tree, id)->frame;
        bool is_hidden = !browser->options.internals && frame_kind(frame) != KIND_USER &&
                         frame_kind(frame) != KIND_HEADER && frame_kind(frame) != KIND_PACKAGE;
        if (frame->file && frame->line && !is_hidden)
            return id;
    }
    return ROOT;
}

static const struct frame *frame_shown(const struct browser *browser) {
    node_id id = node_shown(browser);
    return id == ROOT ? NULL : &tree_node(&browser->report->tree, id)->frame;
}

static bool has_changed(const struct source_file *source, const struct frame *frame,
                        nanos reported) {
    return !source->problem && (frame->line > source->lines.count ||
                                (reported && source->modified > reported / SECOND + 1));
}

static struct short_string title(const struct viewer *viewer) {
    const struct browser *browser = &viewer->browser;
    const struct frame *frame = frame_shown(browser);
    if (!frame)
        return short_format("Source");
    bool is_caller = frame != &tree_node(&browser->report->tree, browser->anchor)->frame;
    bool changed = has_changed(source_files_find(frame->file), frame, browser->report->time);
    return short_format("%s%s%s%s", is_caller ? "Called from " : "", frame_place(frame).text,
                        changed ? " (changed since the report)" : "",
                        browser_has_samples(browser) ? ": total share" : "");
}

static size_t middle(const struct viewer *viewer) {
    const struct frame *frame = frame_shown(&viewer->browser);
    return frame ? frame->line - 1 : 0;
}

// The ranks that have a frame at one line.
struct line_use {
    rankset *ranks;
    size_t runs; // that were offered
    bool has_unsuspected;
    uint64_t samples;            // in the line and in what it calls
    const struct hot_loop *loop; // that begins there
};

// Joining large sets would take longer than a key may.
enum { RUN_LIMIT = 256 };

static void find_ranks(const struct display_tree *display, const char *file,
                       const struct draw_context *canvas, struct line_use *rows) {
    for (node_id id = 1; canvas->box.height && id < display->layout.count; id++) {
        const struct frame *frame = &display_node(display, id)->frame;
        size_t row = frame->line - 1 - canvas->first_row, runs;
        if (frame->file != file || row >= (size_t)canvas->box.height)
            continue;
        const rankset *ranks = display_place(display, id)->ranks;
        rankset_runs(ranks, &runs);
        if (!rows[row].ranks)
            rows[row].ranks = rankset_share(ranks);
        else if (rows[row].ranks != ranks && (rows[row].runs += runs + 1) <= RUN_LIMIT)
            rankset_join(&rows[row].ranks, ranks);
        rows[row].has_unsuspected |= !display->of[id].all_suspect;
    }
}

static bool is_recursive(const struct tree *tree, node_id id) {
    const struct frame *own = &tree_node(tree, id)->frame;
    while ((id = tree_node(tree, id)->parent) != ROOT)
        if (tree_node(tree, id)->frame.line == own->line &&
            tree_node(tree, id)->frame.file == own->file)
            return true;
    return false;
}

// From the report's tree, which has lines whatever the display tree merges. A stack that passes a
// line twice counts once.
static void count_samples(const struct browser *browser, const char *file,
                          const struct draw_context *canvas, struct line_use *rows) {
    const struct tree *tree = &browser->report->tree;
    for (node_id id = 1; canvas->box.height && id < tree->nodes.count; id++) {
        const struct frame *frame = &tree_node(tree, id)->frame;
        size_t row = frame->line - 1 - canvas->first_row;
        if (frame->file == file && row < (size_t)canvas->box.height && !is_recursive(tree, id))
            rows[row].samples += browser->display->node_samples.passing[id];
    }
}

static void draw_share(const struct node_samples *node_samples, uint64_t samples,
                       struct draw_context *canvas) {
    draw_format(canvas,
                node_samples_fraction(node_samples, samples) >= 0.05 ? STYLE_WARNING : STYLE_PLACE,
                "%6s ", samples ? node_samples_percent(node_samples, samples).text : "");
}

static enum style loop_style(const struct hot_loop *loop) {
    return loop->verdict == LOOP_VECTORIZED ? STYLE_PLACE : STYLE_WARNING;
}

// Of the copies of a loop, the selected one is shown, or else the hottest.
static void find_loops(const struct browser *browser, const char *file,
                       const struct draw_context *canvas, struct line_use *rows) {
    const struct hot_loop *selected = details_loop_at(browser->report, node_shown(browser));
    ARRAY_EACH (loop, browser->report->loops.list) {
        size_t row = loop->line - 1 - canvas->first_row;
        if (loop->file == file && row < (size_t)canvas->box.height &&
            (!rows[row].loop || loop == selected))
            rows[row].loop = loop;
    }
}

// Beside its line a note may be out of sight, so that of the selected loop also takes the last rows
// of the box. Returns how many.
static int draw_loop_note(const struct browser *browser, struct draw_context *canvas) {
    enum { MOST_ROWS = 3, FEWEST_FOR_SOURCE = 5 };
    const struct hot_loop *loop = details_loop_at(browser->report, node_shown(browser));
    if (!loop)
        return 0;
    struct short_string text = short_format("Loop at line %u: %s", loop->line, loop_note(loop));
    struct draw_context note = {.box.width = canvas->box.width, .column = 1};
    draw_wrap(&note, STYLE_PLAIN, text.text);
    int rows = (int)MIN(note.row, MOST_ROWS);
    if (canvas->box.height >= rows + FEWEST_FOR_SOURCE) {
        canvas->box.height -= rows;
        note = (struct draw_context){
            {canvas->box.top + canvas->box.height, canvas->box.left, rows, canvas->box.width},
            .column = 1};
        draw_wrap(&note, loop_style(loop), text.text);
    }
    return rows;
}

static void draw_line(const struct node_samples *node_samples, const struct source_file *source,
                      bool is_selected, const struct line_use *use, struct draw_context *canvas) {
    enum style style = !use->ranks            ? STYLE_FAINT
                       : use->has_unsuspected ? style_of_ranks(use->ranks)
                                              : STYLE_SUSPECTS;
    AUTO_FREE char *text = source_file_line(source, canvas->row + 1);
    int digits = (int)strlen(short_format("%zu", source->lines.count).text);
    struct draw_context margin = *canvas;
    margin.first_column = 0;
    if (is_selected)
        draw_band(&margin, STYLE_BAR);
    draw_format(&margin, style, "%s%*zu ", is_selected ? ">" : " ", digits, canvas->row + 1);
    if (node_samples->of)
        draw_share(node_samples, use->samples, &margin);
    struct draw_context body = margin;
    body.box.left += margin.column;
    body.box.width -= margin.column;
    body.first_column = canvas->first_column;
    body.column = 0;
    draw_put(&body, STYLE_PLAIN, text);
    if (use->loop)
        draw_format(&body, loop_style(use->loop), "  <- %s", loop_note(use->loop));
    if (use->ranks)
        draw_put_right(&body, style,
                       use->runs > RUN_LIMIT ? "[many]" : display_label(use->ranks).text);
}

static void draw_lines(const struct browser *browser, const struct source_file *source,
                       uint32_t selected, struct draw_context *canvas) {
    int note_rows = draw_loop_note(browser, canvas);
    AUTO_FREE struct line_use *rows = NEW(struct line_use, canvas->box.height);
    find_loops(browser, source->recorded, canvas, rows);
    if (browser_has_samples(browser))
        count_samples(browser, source->recorded, canvas, rows);
    else
        find_ranks(browser->display, source->recorded, canvas, rows);
    for (int i = 0; i < canvas->box.height; i++) {
        canvas->row = canvas->first_row + i;
        if (canvas->row < source->lines.count)
            draw_line(&browser->display->node_samples, source, canvas->row + 1 == selected,
                      &rows[i], canvas);
        rankset_release(&rows[i].ranks);
    }
    canvas->row = source->lines.count + note_rows;
}

static void explain(struct draw_context *canvas, enum style style, const char *text) {
    canvas->column = 1;
    draw_wrap(canvas, style, text);
}

static void draw_text(const struct viewer *viewer, struct draw_context *canvas) {
    const struct browser *browser = &viewer->browser;
    const struct frame *frame = frame_shown(browser);
    const struct source_file *source = frame ? source_files_find(frame->file) : NULL;
    const struct failure *failure = browser_failure(browser);
    if (source && !source->problem) {
        draw_lines(browser, source, frame->line, canvas);
    } else if (source) {
        if (failure && failure->source &&
            call_site_of(&browser->report->tree, failure->node).user_frame == frame)
            explain(canvas, STYLE_STRONG, failure->source);
        explain(canvas, STYLE_FAINT, source->problem);
    } else if (browser->selected != ROOT) {
        explain(canvas, STYLE_FAINT,
                "This frame and its callers have no line numbers. Build with -g, or name debug "
                "files with --debug-dir.");
    }
}

const struct pane source_pane = {.title = title, .draw_text = draw_text, .middle = middle};
