// Where the ranks of a team stand.
#pragma once

#include "debugger-glue/client/gdb_group.h"
#include "debugger-glue/client/output_merge.h"

// Selects each rank's lead thread, and the subject's frame or, once the rank has run, its
// innermost frame of user code. Adds a sentence on each place that opens with `verb`.
void places_select(struct team *team, const rankset *ranks, const char *verb, struct fold *fold);

// Writes the stacks of the selected threads as one tree, as a report shows it. `internals` keeps
// start-up frames and the insides of MPI.
void places_write_tree(struct team *team, const rankset *ranks, bool internals, struct buffer *out);
