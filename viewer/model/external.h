// Running ATP's other commands, which lie beside atpview.
#pragma once

#include "common/subprocess.h"
#include "tree-merge/storage/report_load.h"

// A run of atp-dump in the background. Starts as {0}.
struct dump {
    struct subprocess process;
};

// Asks for a snapshot of a job, or with NULL of the only one that is running.
bool dump_start(struct dump *dump, const char *job, struct error *error);
// From then until it is finished or cancelled.
bool dump_is_under_way(const struct dump *dump);
// Whether dump_finish would return at once.
bool dump_is_done(const struct dump *dump);
// Waits for the snapshot. If there is none, the error is what atp-dump said.
struct report *dump_finish(struct dump *dump, struct error *error);
void dump_cancel(struct dump *dump);

// Gives the terminal to atp-gdb, on one rank at a node of the report's tree, until it ends.
// Returns false if it failed, and has then said why on standard error.
bool debugger_run(const struct report *report, const struct origin *origin, uint32_t rank,
                  node_id node);
