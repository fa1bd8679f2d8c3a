#include "viewer/ui/actions.h"

#include <stdio.h>

#include "viewer/model/inverted_tree.h"
#include "viewer/ui/terminal.h"

enum { SIDEWAYS = 8, FARTHEST_SIDEWAYS = 2000 };

void actions_show_tree(struct viewer *viewer) {
    viewer->list = viewer->focus = PANE_TREE;
}

void act_move_rows(struct viewer *viewer, int rows) {
    pane_move(viewer, viewer->focus, rows);
}

void act_move_half_pages(struct viewer *viewer, int halves) {
    pane_move(viewer, viewer->focus,
              halves * MAX(viewer->viewports[viewer->focus].box.height, 2) / 2);
}

void act_step_stack(struct viewer *viewer, int forward) {
    actions_show_tree(viewer);
    if (!browser_step_stack(&viewer->browser, forward))
        viewer_say(viewer, "no stack ends %s this frame", forward ? "below" : "above");
}

void act_select_suspect(struct viewer *viewer, int unused) {
    actions_show_tree(viewer);
    browser_select_suspect(&viewer->browser);
}

void act_turn_focus(struct viewer *viewer, int step) {
    const enum pane_id ring[] = {viewer->list, PANE_SOURCE, PANE_DETAILS};
    int size = COUNT_OF(ring), at = 0;
    while (at < size && ring[at] != viewer->focus)
        at++;
    viewer->focus = ring[at == size ? 0 : (at + size + step) % size];
    if (viewer->focus == PANE_SOURCE && !viewer->browser.has_lines)
        act_turn_focus(viewer, step);
}

static void scroll_sideways(struct viewer *viewer, int columns) {
    int *first = &viewer->viewports[viewer->focus].first_column;
    if (!pane_fills_screen(viewer->focus))
        *first = MAX(0, MIN(*first + columns, FARTHEST_SIDEWAYS));
}

static bool can_fold(const struct browser *browser) {
    return display_place(browser->display, browser->selected)->size > 1 &&
           !browser->folded[browser->selected];
}

void act_go_left(struct viewer *viewer, int unused) {
    struct browser *browser = &viewer->browser;
    node_id caller = display_node(browser->display, browser->selected)->parent;
    if (viewer->focus != PANE_TREE)
        scroll_sideways(viewer, -SIDEWAYS);
    else if (can_fold(browser))
        browser_fold(browser, browser->selected, true);
    else if (caller != ROOT)
        browser_select(browser, caller);
}

void act_go_right(struct viewer *viewer, int unused) {
    struct browser *browser = &viewer->browser;
    if (viewer->focus != PANE_TREE)
        scroll_sideways(viewer, SIDEWAYS);
    else if (can_fold(browser))
        pane_move(viewer, PANE_TREE, 1);
    else
        browser_fold(browser, browser->selected, false);
}

void act_open(struct viewer *viewer, int unused) {
    struct browser *browser = &viewer->browser;
    if (viewer->focus == PANE_TREE)
        browser_fold(browser, browser->selected, can_fold(browser));
    else if (viewer->focus == viewer->list)
        actions_show_tree(viewer);
    else
        act_move_half_pages(viewer, 2);
}

void act_fold_all(struct viewer *viewer, int folded) {
    actions_show_tree(viewer);
    browser_fold_all(&viewer->browser, folded);
}

void act_back(struct viewer *viewer, int unused) {
    if (pane_fills_screen(viewer->focus))
        viewer->focus = viewer->list;
    else if (viewer->zoomed)
        viewer->zoomed = false;
    else if (viewer->list != PANE_TREE)
        actions_show_tree(viewer);
    else if (viewer->pattern.text[0])
        viewer->pattern.text[0] = '\0';
    else if (viewer->browser.options.only)
        actions_filter(viewer, NULL);
    else
        viewer->focus = PANE_TREE;
}

void act_toggle_lines(struct viewer *viewer, int unused) {
    struct view_options options = viewer->browser.options;
    options.by_function ^= true;
    browser_show(&viewer->browser, options);
}

void act_toggle_internals(struct viewer *viewer, int unused) {
    struct view_options options = viewer->browser.options;
    options.internals ^= true;
    browser_show(&viewer->browser, options);
}

void act_turn_threads(struct viewer *viewer, int unused) {
    static const char *const meanings[] = {
        [THREADS_LEAD] = "lead threads: one per rank, which failed, is in MPI or runs main",
        [THREADS_BUSY] = "busy threads: the lead threads, and others that are in your code",
        [THREADS_ALL] = "all threads, also the idle ones of MPI and other runtimes"};
    struct view_options options = viewer->browser.options;
    options.threads = (options.threads + 1) % COUNT_OF(meanings);
    browser_show(&viewer->browser, options);
    viewer_say(viewer, "%s", meanings[options.threads]);
}

static bool check_profile(struct viewer *viewer) {
    if (!browser_has_samples(&viewer->browser))
        viewer_warn(viewer, "this report has no samples; atp-dump --profile takes some");
    return browser_has_samples(&viewer->browser);
}

void act_toggle_ordering(struct viewer *viewer, int unused) {
    struct browser *browser = &viewer->browser;
    if (!check_profile(viewer))
        return;
    actions_show_tree(viewer);
    browser_sort(browser,
                 browser->ordering == HEAVIEST_FIRST ? MOST_IMBALANCED_FIRST : HEAVIEST_FIRST);
    if (browser->ordering == MOST_IMBALANCED_FIRST && browser->display->node_samples.is_estimated)
        viewer_warn(viewer, "the imbalance among these ranks is not known; Esc shows all");
}

void act_toggle_callers(struct viewer *viewer, int unused) {
    struct browser *browser = &viewer->browser;
    if (!check_profile(viewer))
        return;
    actions_show_tree(viewer);
    if (inverted_tree_fits(&browser->report->tree))
        browser_show_callers(browser, !browser->shows_callers);
    else
        viewer_warn(viewer, "this profile has too many frames to show their callers");
}

void act_toggle_pane(struct viewer *viewer, int id) {
    if (id == PANE_STACKS)
        browser_show_callers(&viewer->browser, false);
    if (id == PANE_MOVES && !viewer->input->diff)
        viewer_warn(viewer, "there is nothing to compare: %s",
                    viewer->input->is_live ? "r takes a second snapshot"
                                           : "use atpview --diff BEFORE AFTER");
    else if (pane_fills_screen(id))
        viewer->focus = (int)viewer->focus == id ? (int)viewer->list : id;
    else if ((int)viewer->list == id)
        actions_show_tree(viewer);
    else
        pane_move(viewer, viewer->focus = viewer->list = id, 0);
}

void act_toggle_zoom(struct viewer *viewer, int unused) {
    viewer->zoomed ^= true;
}

void act_step_rank(struct viewer *viewer, int forward) {
    browser_step_rank(&viewer->browser, forward);
    if (viewer->browser.selected != ROOT && !viewer->viewports[PANE_DETAILS].box.height)
        viewer_say(viewer, "rank %u", viewer->browser.rank);
}

// What atp-gdb says when it fails would vanish under the viewer, so that waits for a key.
void act_debug(struct viewer *viewer, int unused) {
    const struct browser *browser = &viewer->browser;
    if (browser->anchor == ROOT) {
        viewer_warn(viewer, "there is no frame to open gdb at");
    } else if (!report_process(browser->report, browser->rank) &&
               !report_host_of(browser->report, browser->rank)) {
        viewer_warn(viewer, "this report does not say where rank %u ran", browser->rank);
    } else {
        terminal_leave();
        printf("Opening gdb on rank %u in %s. Quit gdb to return.\n", browser->rank,
               frame_name(&tree_node(&browser->report->tree, browser->anchor)->frame).text);
        fflush(stdout);
        if (!debugger_run(browser->report, &viewer->input->origin, browser->rank, browser->anchor))
            terminal_await_enter("Press Enter to return to atpview.");
        terminal_return();
    }
}

void act_refresh(struct viewer *viewer, int unused) {
    viewer_refresh(viewer);
}

void act_repaint(struct viewer *viewer, int unused) {
    terminal_repaint();
}

void act_suspend(struct viewer *viewer, int unused) {
    terminal_suspend();
}

void act_quit(struct viewer *viewer, int at_once) {
    viewer->quits = at_once || !pane_fills_screen(viewer->focus);
    viewer->focus = viewer->list;
}
