// The screen of `atpview --list`, from which reports are opened.
#pragma once

#include "tree-merge/model/tree_view.h"
#include "viewer/list/run_list.h"

// Takes over the terminal until the user quits. The list must have a report. `resolves_symbols` is
// as in struct report_source.
bool list_screen_run(const struct run_list *list, struct view_options options,
                     bool resolves_symbols, struct error *error);
