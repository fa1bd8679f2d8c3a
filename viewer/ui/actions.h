// What keys do. The key table describes each action and gives it its argument.
#pragma once

#include "viewer/ui/viewer.h"

typedef void action(struct viewer *viewer, int argument);

// actions.c
action act_move_rows, act_move_half_pages, act_step_stack, act_select_suspect, act_turn_focus;
action act_go_left, act_go_right, act_open, act_fold_all, act_back;
action act_toggle_lines, act_toggle_internals, act_turn_threads, act_toggle_pane, act_toggle_zoom;
action act_toggle_ordering, act_toggle_callers;
action act_step_rank, act_debug, act_refresh, act_repaint, act_suspend, act_quit;

// actions_search.c
action act_ask_search, act_search_again, act_ask_rank, act_ask_filter, act_filter_selection;

// Puts the tree in place of another list or of a text that fills the screen, and focuses it.
void actions_show_tree(struct viewer *viewer);
// Shows only these ranks, or with NULL all.
void actions_filter(struct viewer *viewer, const rankset *ranks);
