// A profile's hottest loops, with the compiler's verdicts. It reads binaries, sources and records,
// and keeps them, so it is called once, in a process that can be killed: see loop_notes.h.
#pragma once

#include "tree-merge/model/report.h"

// Fills in `loops`. Records are looked for in `folders`, which end with NULL, or if there are none,
// around the binaries and sources.
void hot_loops_find(const struct report *profile, const char *const *folders, nanos deadline,
                    struct hot_loops *loops);
