// The interactive viewer: the loop that draws it and answers keys.
#pragma once

#include "viewer/panes/viewer_state.h"

// Takes over the terminal until the user quits. `input` may get a new report meanwhile.
bool viewer_run(struct report_source *input, struct view_options options, struct error *error);

// Asks for a new snapshot of a running job, or reads the files again.
void viewer_refresh(struct viewer *viewer);
// The same on a terminal that is open already.
void viewer_show(struct report_source *input, struct view_options options);
