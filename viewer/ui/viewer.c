#include "viewer/ui/viewer.h"

#include "tree-merge/analysis/verdict.h"
#include "tree-merge/render/profile_summary.h"
#include "tree-merge/render/summary.h"
#include "tree-merge/render/tuning/counter_summary.h"
#include "tree-merge/render/tuning/loop_summary.h"
#include "viewer/model/keep_selection.h"
#include "viewer/model/source_files.h"
#include "viewer/timeline/timeline.h"
#include "viewer/trace/trace_load.h"
#include "viewer/ui/keys.h"
#include "viewer/ui/prompt.h"
#include "viewer/ui/screen.h"
#include "viewer/ui/terminal.h"

// These take time by the rank and the host, so they are written once for each report.
static void compose_texts(struct viewer *viewer) {
    const struct report_source *input = viewer->input;
    struct buffer text = {0};
    if (input->diff) {
        diff_describe(input->diff, &text);
        buffer_add(&text, "\n");
    }
    verdict_explain(input->report, &text);
    summary_write_caveats(input->report, &text);
    free(viewer->verdict);
    viewer->verdict = buffer_take(&text);
    memory_release(&viewer->tables);
    if (report_is_profile(input->report)) {
        profile_summary_write(input->report, &text);
        loop_summary_write(input->report, true, &text);
        counter_summary_write(input->report, true, &text);
        viewer->tables = buffer_take(&text);
    }
    viewer->heading = summary_heading(input->report);
}

// The trace is read only when its timeline is asked for.
static void look_for_trace(struct viewer *viewer) {
    timeline_destroy(&viewer->timeline);
    free(viewer->trace_anchor);
    viewer->trace_anchor = trace_locate(viewer->input);
    viewer->shows_timeline = false;
    viewer->bindings = key_table;
}

static void show_new_report(struct viewer *viewer) {
    AUTO(browser_release) struct browser earlier = viewer->browser;
    browser_init(&viewer->browser, viewer->input->report, earlier.options);
    keep_selection(&viewer->browser, &earlier);
    viewer->search_start = viewer->browser.selected;
    compose_texts(viewer);
    look_for_trace(viewer);
    source_files_forget();
    for (enum pane_id id = 0; id < PANE_COUNT; id++)
        viewer->viewports[id].is_placed = false;
}

void viewer_refresh(struct viewer *viewer) {
    struct report_source *input = viewer->input;
    struct error error;
    if (input->is_live) {
        if (!dump_is_under_way(&viewer->dump) &&
            !dump_start(&viewer->dump, report_source_job(input), &error))
            viewer_warn(viewer, "%s", error.text);
    } else if (report_source_reload(input, &error)) {
        show_new_report(viewer);
        viewer_say(viewer, "read %zu file%s again", input->origin.files,
                   input->origin.files == 1 ? "" : "s");
    } else {
        viewer_warn(viewer, "%s", error.text);
    }
}

static void receive_snapshot(struct viewer *viewer) {
    struct error error;
    struct report *snapshot = dump_finish(&viewer->dump, &error);
    if (!snapshot) {
        viewer_warn(viewer, "no new snapshot: %s", error.text);
        return;
    }
    report_source_advance(viewer->input, snapshot);
    show_new_report(viewer);
}

static void answer(struct viewer *viewer, struct event event) {
    if (event.kind == EVENT_NONE)
        return;
    memory_release(&viewer->message);
    if (event.kind == EVENT_END)
        viewer->quits = true;
    else if (event.kind == EVENT_KEY && viewer->prompt.kind)
        prompt_edit(viewer, event.key);
    else if (event.kind == EVENT_KEY)
        keys_press(viewer, event.key);
    else if (!viewer->prompt.kind)
        screen_point(viewer, event);
}

// Time between keys goes into the display trees that the next key may ask for.
static struct event await_event(struct viewer *viewer) {
    struct event event = terminal_read(browser_is_prepared(&viewer->browser));
    if (event.kind == EVENT_NONE)
        browser_prepare(&viewer->browser);
    return event;
}

void viewer_show(struct report_source *input, struct view_options options) {
    struct viewer viewer = {.input = input};
    browser_init(&viewer.browser, input->report, options);
    compose_texts(&viewer);
    look_for_trace(&viewer);
    viewer.list = viewer.focus = input->diff ? PANE_MOVES : PANE_TREE;
    if (input->diff)
        pane_move(&viewer, PANE_MOVES, -FARTHEST);
    if (input->remark)
        viewer_warn(&viewer, "%s", input->remark);
    while (!viewer.quits) {
        if (dump_is_done(&viewer.dump))
            receive_snapshot(&viewer);
        screen_draw(&viewer);
        answer(&viewer, await_event(&viewer));
    }
    dump_cancel(&viewer.dump);
    browser_release(&viewer.browser);
    source_files_forget();
    timeline_destroy(&viewer.timeline);
    free(viewer.trace_anchor);
    free(viewer.verdict);
    free(viewer.tables);
    free(viewer.message);
}

bool viewer_run(struct report_source *input, struct view_options options, struct error *error) {
    if (!terminal_open(error))
        return false;
    styles_init();
    viewer_show(input, options);
    terminal_close();
    return true;
}
