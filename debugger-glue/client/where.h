// Where the ranks of a group stand.
#pragma once

#include "debugger-glue/client/gdb_group.h"
#include "debugger-glue/client/output_merge.h"

// Selects each rank's lead thread, and the target's frame or, once the rank has run, its innermost
// frame of user code. Adds a sentence on each place that opens with `verb`.
void where_select(struct gdb_group *group, const rankset *ranks, const char *verb,
                  struct output_merge *merge);

// Writes the stacks of the selected threads as one tree, as a report shows it. `internals` keeps
// start-up frames and the insides of MPI.
void where_write_tree(struct gdb_group *group, const rankset *ranks, bool internals,
                      struct buffer *out);
