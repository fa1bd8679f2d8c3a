// Adds the compiler's notes on hot loops to a whole job's profile. The helper atp-loops finds them,
// once for the job, and is killed if files are too slow. Other reports are left as they are.
#pragma once

#include "tree-merge/model/report.h"

// From now on records are looked for in such folders alone, and for longer.
void loop_notes_add_folder(const char *folder);

// Takes at most three seconds, unless there are such folders, and ends by the deadline. A profile
// for which this was done before is left as it is, with the same exception. Returns whether there
// is anything new to show.
bool loop_notes_add(struct report *report, nanos deadline);
