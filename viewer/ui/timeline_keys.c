#include "viewer/ui/timeline_keys.h"

#include "viewer/timeline/timeline_draw.h"
#include "viewer/trace/trace_load.h"
#include "viewer/ui/actions.h"
#include "viewer/ui/screen.h"

// A failure is at the trace's end, and that is where its rank's cursor starts.
static bool read_trace(struct viewer *viewer) {
    struct error error;
    viewer_say(viewer, "reading the trace…");
    screen_draw(viewer);
    terminal_flush();
    memory_release(&viewer->message);
    struct trace *trace = trace_load(viewer->trace_anchor, &error);
    if (!trace) {
        viewer_warn(viewer, "%s", error.text);
        return false;
    }
    viewer->timeline = timeline_create(trace);
    viewer->timeline->time = trace->length / (report_is_profile(viewer->input->report) ? 2 : 1);
    timeline_select_rank(viewer->timeline, viewer->browser.rank);
    return true;
}

void act_show_timeline(struct viewer *viewer, int unused) {
    if (!viewer->trace_anchor) // it may come after the report
        viewer->trace_anchor = trace_locate(viewer->input);
    if (!viewer->trace_anchor) {
        viewer_warn(viewer, "this report has no trace; atp-run --trace records one");
    } else if (viewer->timeline || read_trace(viewer)) {
        viewer->bindings = timeline_key_table;
        viewer->shows_timeline = true;
        viewer->focus = viewer->list;
    }
}

static void leave(struct viewer *viewer, int unused) {
    viewer->bindings = key_table;
    viewer->shows_timeline = viewer->timeline->shows_source = false;
}

static void go_back(struct viewer *viewer, int clears_filter) {
    if (viewer->timeline->shows_source)
        viewer->timeline->shows_source = false;
    else if (clears_filter && viewer->browser.options.only)
        actions_filter(viewer, NULL);
    else
        leave(viewer, 0);
}

static void move_rows(struct viewer *viewer, int rows) {
    if (viewer->timeline->shows_source)
        viewer->timeline->source_shift += rows;
    else
        timeline_move_rows(viewer->timeline, rows);
}

static void move_pages(struct viewer *viewer, int pages) {
    enum { SOURCE_PAGE = 20 };
    const struct timeline *timeline = viewer->timeline;
    move_rows(viewer, pages * (timeline->shows_source ? SOURCE_PAGE : (int)timeline->rows));
}

static void move_lanes(struct viewer *viewer, int lanes) {
    timeline_move_lanes(viewer->timeline, lanes);
}

static void move_columns(struct viewer *viewer, int columns) {
    timeline_move_columns(viewer->timeline, columns);
}

static void go_to_end(struct viewer *viewer, int direction) {
    timeline_move_columns(viewer->timeline, direction * viewer->timeline->trace->length);
}

static void pan(struct viewer *viewer, int direction) {
    timeline_pan(viewer->timeline, direction * (long)(viewer->timeline->grid.count + 1) / 2);
}

static void step_call(struct viewer *viewer, int forward) {
    viewer->timeline->source_shift = 0;
    if (!timeline_step_call(viewer->timeline, forward))
        viewer_say(viewer, "this rank has no %s call", forward ? "later" : "earlier");
}

static void pick_longest(struct viewer *viewer, int unused) {
    if (!timeline_pick_longest(viewer->timeline))
        viewer_say(viewer, "this rank has no call in view");
}

static void select_rank(struct viewer *viewer, uint32_t rank) {
    if (timeline_select_rank(viewer->timeline, rank))
        return;
    if (viewer->browser.options.only && !rankset_has(viewer->browser.options.only, rank))
        viewer_warn(viewer, "the filter leaves rank %u out; Esc drops it", rank);
    else
        viewer_warn(viewer, "the trace has no rank %u", rank);
}

static void go_to_peer(struct viewer *viewer, int unused) {
    const struct trace_call *call = timeline_call(viewer->timeline);
    size_t count = 0;
    const struct trace_message *messages =
        call ? lane_messages(timeline_lane(viewer->timeline), call, &count) : NULL;
    if (count && messages->peer < NO_PEER)
        select_rank(viewer, messages->peer);
    else
        viewer_say(viewer, "there is no call with a peer here");
}

static void go_to_extreme(struct viewer *viewer, int most) {
    double share = timeline_select_extreme(viewer->timeline, most);
    viewer_say(viewer, "rank %u spends the %s of the time in view in MPI: %.0f%%",
               timeline_lane(viewer->timeline)->rank, most ? "most" : "least", 100 * share);
}

static void go_to_rank(struct viewer *viewer, const char *text) {
    uint64_t rank;
    if (text_number(text, RANK_LIMIT, &rank))
        select_rank(viewer, rank);
    else if (*text)
        viewer_warn(viewer, "there is no rank %s", text);
}

static void ask_rank(struct viewer *viewer, int unused) {
    static const struct prompt_kind kind = {
        .label = "Go to rank: ", .example = "", .accept = go_to_rank};
    viewer->prompt = (struct prompt){.kind = &kind};
}

static void zoom(struct viewer *viewer, int inwards) {
    nanos step = viewer->timeline->grid.step;
    timeline_zoom(viewer->timeline, inwards ? step / 2 : step * 2);
}

static void zoom_to_whole(struct viewer *viewer, int unused) {
    timeline_zoom(viewer->timeline, viewer->timeline->trace->length);
}

static void zoom_to_call(struct viewer *viewer, int unused) {
    if (!timeline_zoom_to_call(viewer->timeline))
        viewer_say(viewer, "there is no call here; n goes to the next");
}

static void toggle_folding(struct viewer *viewer, int unused) {
    viewer->timeline->is_unfolded ^= true;
}

static void toggle_source(struct viewer *viewer, int unused) {
    viewer->timeline->shows_source ^= true;
}

const struct key_binding timeline_key_table[] = {
    {.help = "Zooming"},
    {"+ =", zoom, true, "zoom in on the cursor"},
    {"-", zoom, false, "zoom out"},
    {"z", zoom_to_call, 0, "zoom to this call"},
    {"0", zoom_to_whole, 0, "show the whole trace"},
    {"a", toggle_folding, 0, "give each rank a row, or fit all ranks on the screen"},

    {.help = "Moving in time"},
    {"Right l", move_columns, 1, "one column later"},
    {"Left h", move_columns, -1, "one column earlier"},
    {"L", pan, 1, "half a screen later"},
    {"H", pan, -1, "half a screen earlier"},
    {"Home", go_to_end, -1, "to the start of the trace"},
    {"End G", go_to_end, 1, "to its end"},
    {"n", step_call, true, "to this rank's next call"},
    {"N", step_call, false, "to its previous call"},
    {"w", pick_longest, 0, "to its longest call in view"},

    {.help = "Moving among ranks"},
    {"Down j", move_rows, 1, "one row down"},
    {"Up k", move_rows, -1, "one row up"},
    {"PgDn Ctrl-F", move_pages, 1, "one page down"},
    {"PgUp Ctrl-B", move_pages, -1, "one page up"},
    {"]", move_lanes, 1, "to the next rank, also within a row"},
    {"[", move_lanes, -1, "to the previous rank"},
    {"<", go_to_extreme, false, "to the rank that is least in MPI during the time in view"},
    {">", go_to_extreme, true, "to the rank that is most in MPI"},
    {"p", go_to_peer, 0, "to the call's first peer, or its root"},
    {"# :", ask_rank, 0, "go to a rank"},
    {"f", act_ask_filter, 0, "filter by ranks (0-3,7) or hosts (n[1-4])"},

    {.help = "Leaving the chart"},
    {"Enter", toggle_source, 0, "let the call's source fill the screen"},
    {"v", act_toggle_pane, PANE_VERDICT, "show the verdict"},
    {"? F1", act_toggle_pane, PANE_HELP, "show these keys"},
    {"Esc", go_back, true, "go back: close the source, clear the filter or close the timeline"},
    {"q", go_back, false, "close the source or the timeline"},
    {"T", leave, 0, "back to the tree"},
    {"Ctrl-L", act_repaint, 0, "redraw the screen"},
    {"Ctrl-Z", act_suspend, 0, "suspend"},
    {"Q Ctrl-C", act_quit, true, "quit"},
    {0},
};

static bool always(const struct viewer *viewer) {
    return true;
}

static bool shows_chart(const struct viewer *viewer) {
    return !viewer->timeline->shows_source;
}

static bool is_zoomed(const struct viewer *viewer) {
    return shows_chart(viewer) && viewer->timeline->is_zoomed;
}

static bool is_folded(const struct viewer *viewer) {
    return shows_chart(viewer) && viewer->timeline->lanes_per_row > 1;
}

static bool is_scrolled(const struct viewer *viewer) {
    return shows_chart(viewer) && !is_folded(viewer) &&
           viewer->timeline->rows < viewer->timeline->lanes.count;
}

const struct hint timeline_hint_table[] = {{"?", "help", always},
                                           {"q", "close", always},
                                           {"+", "in", shows_chart},
                                           {"-", "out", is_zoomed},
                                           {"a", "each rank", is_folded},
                                           {"a", "all ranks", is_scrolled},
                                           {"n", "next call", always},
                                           {"Enter", "source", shows_chart},
                                           {"0", "whole", is_zoomed},
                                           {"z", "this call", shows_chart},
                                           {"w", "longest", shows_chart},
                                           {"p", "peer", shows_chart},
                                           {"<", "least in MPI", shows_chart},
                                           {"L", "later", is_zoomed},
                                           {"H", "earlier", is_zoomed},
                                           {"#", "rank", shows_chart},
                                           {"f", "filter", shows_chart},
                                           {0}};

void timeline_answer_mouse(struct viewer *viewer, struct event event) {
    enum { WHEEL_ROWS = 3 };
    bool is_up = event.kind == EVENT_WHEEL_UP;
    bool is_on_chart = timeline_point(viewer->timeline, event.row, event.column);
    if (event.kind != EVENT_CLICK && is_on_chart)
        zoom(viewer, is_up);
    else if (event.kind != EVENT_CLICK && viewer->timeline->shows_source)
        move_rows(viewer, is_up ? -WHEEL_ROWS : WHEEL_ROWS);
}
