#include "viewer/ui/keys.h"

#include <string.h>

#include "viewer/ui/actions.h"
#include "viewer/ui/timeline_keys.h"

const struct key_binding key_table[] = {
    {.help = "Moving"},
    {"Down j", act_move_rows, 1, "one row down"},
    {"Up k", act_move_rows, -1, "one row up"},
    {"PgDn Ctrl-F", act_move_half_pages, 2, "one page down"},
    {"PgUp Ctrl-B", act_move_half_pages, -2, "one page up"},
    {"Ctrl-D", act_move_half_pages, 1, "half a page down"},
    {"Ctrl-U", act_move_half_pages, -1, "half a page up"},
    {"Home", act_move_rows, -FARTHEST, "to the first row"},
    {"End G", act_move_rows, FARTHEST, "to the last row"},
    {"J", act_step_stack, true, "to the innermost frame of the next stack"},
    {"K", act_step_stack, false, "to the innermost frame of the previous stack"},
    {".", act_select_suspect, 0, "back to the failing or suspect frame"},
    {"Tab", act_turn_focus, 1, "to the next pane"},
    {"BackTab", act_turn_focus, -1, "to the previous pane"},

    {.help = "Folding"},
    {"Left h", act_go_left, 0, "fold, or go to the caller; in other panes, scroll left"},
    {"Right l", act_go_right, 0, "unfold, or go to the callee; in other panes, scroll right"},
    {"Enter Space", act_open, 0, "fold or unfold; in a list, show the row in the tree"},
    {"-", act_fold_all, true, "fold everything but the places where ranks diverge"},
    {"+ =", act_fold_all, false, "unfold everything"},

    {.help = "Finding"},
    {"/", act_ask_search, 0, "search for a function, file, file:line or module"},
    {"n", act_search_again, true, "to the next match"},
    {"N", act_search_again, false, "to the previous match"},
    {"# :", act_ask_rank, 0, "go to the stack of a rank"},
    {"f", act_ask_filter, 0, "filter by ranks (0-3,7), hosts (n[1-4]) or state (blocked)"},
    {"o", act_filter_selection, true, "show only the ranks of this frame"},
    {"x", act_filter_selection, false, "leave out the ranks of this frame"},
    {"Esc", act_back, 0, "go back: close the view, end the search or clear the filter"},

    {.help = "Showing"},
    {"L", act_toggle_lines, 0, "merge by line or by function"},
    {"i", act_toggle_internals, 0, "show or hide the insides of MPI and system libraries"},
    {"t", act_turn_threads, 0, "show the busy threads, all threads, or one thread per rank"},
    {"s", act_toggle_pane, PANE_STACKS,
     "list the distinct stacks: rarest first, or by time in a profile"},
    {"d", act_toggle_pane, PANE_MOVES, "list the ranks that moved, after r or --diff"},
    {"v", act_toggle_pane, PANE_VERDICT, "show the whole verdict, and the tables of a profile"},
    {"p", act_toggle_pane, PANE_VALUES, "show the values of all frames of this rank"},
    {"z", act_toggle_zoom, 0, "let this pane fill the screen"},

    {.help = "Profiles"},
    {"w", act_toggle_ordering, 0, "sort by share of the time, or by the time lost to imbalance"},
    {"c", act_toggle_callers, 0, "invert the tree: where time is spent, then its callers"},
    {"T", act_show_timeline, 0, "show the timeline of a trace"},

    {.help = "The job"},
    {"]", act_step_rank, true, "select the next rank of this frame"},
    {"[", act_step_rank, false, "select the previous rank of this frame"},
    {"g", act_debug, 0, "open gdb on that rank, at this frame"},
    {"r", act_refresh, 0, "take a new snapshot, or read the report again"},

    {.help = "The viewer"},
    {"? F1", act_toggle_pane, PANE_HELP, "show the keys"},
    {"Ctrl-L", act_repaint, 0, "redraw the screen"},
    {"Ctrl-Z", act_suspend, 0, "suspend"},
    {"q", act_quit, false, "quit; in the help, the verdict or the values, go back"},
    {"Q Ctrl-C", act_quit, true, "quit"},
    {0},
};

static const struct key_binding *find_in(const struct key_binding *table, const char *key) {
    for (const struct key_binding *binding = table; binding->help; binding++)
        if (binding->keys && text_among(key, binding->keys))
            return binding;
    return NULL;
}

const struct key_binding *keys_find(const char *key) {
    return find_in(key_table, key);
}

const struct key_binding *keys_find_current(const struct viewer *viewer, const char *key) {
    return find_in(viewer_is_in_timeline(viewer) ? timeline_key_table : key_table, key);
}

void keys_press(struct viewer *viewer, const char *key) {
    const struct key_binding *binding = keys_find_current(viewer, key);
    if (binding)
        binding->act(viewer, binding->argument);
    else
        viewer_say(viewer, "%s does nothing; ? lists the keys", *key & 0x80 ? "that key" : key);
}

static bool is_reading(const struct viewer *viewer) {
    return pane_fills_screen(viewer->focus);
}

static bool is_browsing(const struct viewer *viewer) {
    return !is_reading(viewer);
}

static bool is_live(const struct viewer *viewer) {
    return is_browsing(viewer) && viewer->input->is_live;
}

static bool is_profile(const struct viewer *viewer) {
    return is_browsing(viewer) && browser_has_samples(&viewer->browser);
}

static bool has_trace(const struct viewer *viewer) {
    return is_browsing(viewer) && viewer->trace_anchor;
}

static bool hides_moves(const struct viewer *viewer) {
    return is_browsing(viewer) && viewer->input->diff && viewer->list != PANE_MOVES;
}

static bool hides_tree(const struct viewer *viewer) {
    return is_browsing(viewer) && viewer->list != PANE_TREE;
}

static bool hides_stacks(const struct viewer *viewer) {
    return is_browsing(viewer) && viewer->list != PANE_STACKS;
}

static bool has_values(const struct viewer *viewer) {
    return is_browsing(viewer) && viewer->browser.report->values.count;
}

static bool is_filtered(const struct viewer *viewer) {
    return is_browsing(viewer) && viewer->list == PANE_TREE && !viewer->zoomed &&
           !viewer->pattern.text[0] && viewer->browser.options.only;
}

const struct hint hint_table[] = {{"?", "help", is_browsing},
                                  {"q", "quit", is_browsing},
                                  {"q", "close", is_reading},
                                  {"PgDn", "more", is_reading},
                                  {"Esc", "tree", hides_tree},
                                  {"Esc", "all ranks", is_filtered},
                                  {"T", "timeline", has_trace},
                                  {"c", "callers", is_profile},
                                  {"w", "sort", is_profile},
                                  {"g", "gdb", is_browsing},
                                  {"p", "values", has_values},
                                  {"r", "snapshot", is_live},
                                  {"d", "moves", hides_moves},
                                  {"/", "search", is_browsing},
                                  {"f", "filter", is_browsing},
                                  {"s", "stacks", hides_stacks},
                                  {"i", "internals", is_browsing},
                                  {"t", "threads", is_browsing},
                                  {"L", "lines", is_browsing},
                                  {"Tab", "pane", is_browsing},
                                  {"z", "zoom", is_browsing},
                                  {"]", "next rank", is_browsing},
                                  {0}};
