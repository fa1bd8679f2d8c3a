// The errors with which a rank gives up waiting for other ranks, outside MPI. Such a rank has
// failed, but is not to blame.
#pragma once

#include "tree-merge/model/report.h"

// The later ones say more of who is to blame.
enum surrender { SURRENDER_NONE, SURRENDER_PEER_LOST, SURRENDER_TIMEOUT, SURRENDER_COUNT };

enum surrender surrender_of_exception(const struct script_exception *exception);
enum surrender surrender_of_failure(const struct report *report, const struct failure *failure);

// Whether some rank has failed by itself. A report in which ranks have only given up is of a hang.
bool report_blames_failures(const struct report *report);
// If some ranks have failed by themselves, drops the failures of those that gave up.
void report_drop_surrenders(struct report *report);
